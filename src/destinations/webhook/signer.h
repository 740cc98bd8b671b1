/* signer.h: one way of signing a webhook, used both to send and to verify.
 * Threads: read-only once made, so any thread may share it. */
#pragma once

#include "config/settings.h"
#include "destinations/template/template.h"

#define MAX_KEYS 2 /* The current secret's, and the previous one's. */

/* What templates can say of a webhook. */
typedef struct {
    Str event_id, topic;
    Micros time;
    Str body;
} WebhookFacts;

/* The first fields of every template but the secret's. */
enum { FACT_EVENT_ID, FACT_TOPIC };

typedef struct {
    SignatureSettings settings;
    const Template *content, *header;
} Signer;

/* Parses and tries out the templates. `setting` is what their settings' names start with. */
MUST_USE bool signer_init(Signer *signer, Arena *arena, const SignatureSettings *settings,
                          const char *setting, Error *err);

/* The HMAC key that a secret stands for. Empty if this signer cannot decode it. */
Str signer_key(const Signer *signer, Arena *arena, Str secret);
/* The encoded MAC of the webhook's content, under each key. */
MUST_USE bool signer_sign(const Signer *signer, Arena *arena, const WebhookFacts *facts,
                          StrList keys, Str *signatures, Error *err);
/* The value of the header that carries them. */
MUST_USE bool signer_header(const Signer *signer, Arena *arena, const WebhookFacts *facts,
                            StrList signatures, Str *value, Error *err);

/* The same, for a header that carries no signature. */
MUST_USE bool plain_header_parse(Arena *arena, Str source, const Template **out, Error *err);
MUST_USE bool plain_header_render(const Template *template, Arena *arena, const WebhookFacts *facts,
                                  Str *value, Error *err);
