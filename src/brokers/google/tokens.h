/* tokens.h: keeps one identity's access token, and fetches the next before that one expires.
 * There is one fetch at a time, and only while a request waits for it, so an owner that has no
 * request waiting may free this at once. Threads: one loop's. */
#pragma once

#include "brokers/google/failure.h"
#include "net/client/outbound.h"

typedef struct Tokens Tokens;

typedef struct TokenRequest {
    /* The failure, which is borrowed for the call, is NULL if there is now a token. */
    void (*done)(struct TokenRequest *request, const GoogleFailure *failure);
    Micros deadline; /* Monotonic. */

    Link link;
    Tokens *tokens;
    Timer timer;
} TokenRequest;

/* `owner` is that of its HTTP calls, and is borrowed. */
MUST_USE bool tokens_from_key(const Outbound *outbound, Str owner, Str key_json, Tokens **out,
                              Error *err);
/* Those of the machine or pod that this runs on. Never for a tenant. */
Tokens *tokens_from_metadata_server(const Outbound *outbound, Str host);
/* With no request waiting, or once the HTTP clients are gone. NULL is fine. */
void tokens_free(Tokens *tokens);

/* True if there is a token to use now. Otherwise the request waits, and is called back later. */
MUST_USE bool tokens_ready(Tokens *tokens, TokenRequest *request);
Str tokens_authorization(const Tokens *tokens, Arena *arena); /* The value of the header. */
void tokens_forget(Tokens *tokens, Str authorization);        /* That one has been refused. */
