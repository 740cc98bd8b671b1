/* failure.h: why a call to Google failed, and what to do about it, in plain words. Pure. */
#pragma once

#include "base/json.h"
#include "net/client/http_client.h"

typedef enum {
    GOOGLE_OK,
    GOOGLE_UNREACHED, /* No answer came; the outcome says why. */
    GOOGLE_THROTTLED,
    GOOGLE_DOWN,    /* For the moment. */
    GOOGLE_EXPIRED, /* Pub/Sub's own time for the call ran out. */
    GOOGLE_INVALID, /* Something in the request was refused, and so none of it was done. */
    GOOGLE_REFUSED, /* Until someone changes a setting, a key or a permission. */
} GoogleFailureKind;

typedef struct {
    GoogleFailureKind kind;
    HttpOutcome outcome;
    Str cause; /* It has no secret in it. */
    Micros retry_after;
} GoogleFailure;

bool google_failure_is_passing(const GoogleFailure *failure);

/* For a call that has this much time left. It is a round figure, since a failure may quote it. */
Micros google_timeout(Micros time_left);

/* The body of an answer. NULL unless it is a JSON object. */
Json *google_reply(const HttpCall *call);

/* Each explains a call that did not bring what was wanted. The text is in the call's arena. */
GoogleFailure google_failure_of_token_url(const HttpCall *call);
GoogleFailure google_failure_of_metadata_server(const HttpCall *call);
/* `resource` is what was called, and `role` what the caller needs there. */
GoogleFailure google_failure_of_pubsub(const HttpCall *call, Str resource, const char *role);
