/* call.h: how an export travels over HTTP or gRPC, and what the answer means. Pure. */
#pragma once

#include "net/client/http_client.h"
#include "otlp/target.h"

/* All but its Op. */
HttpCall export_call(Arena *arena, const Target *target, Str message);

typedef struct {
    bool was_taken;
    int64_t rejected; /* How many of its items were not, even so. */
    bool may_retry;
    Micros retry_after;
    Str problem; /* In words, with no secret. Empty if there is none. */
} Receipt;

Receipt export_receipt(const HttpCall *call);
