/* sigv4.h: AWS Signature Version 4. Pure. */
#pragma once

#include "base/clock.h"
#include "base/strmap.h"

typedef struct {
    Str id, secret;
    Str session; /* Only temporary keys have one. */
} AwsKeys;

typedef struct {
    const StrPair *items; /* Grown by ARENA_APPEND. */
    size_t count;
} AwsHeaders;

typedef struct {
    Str service, region;
    Micros time;
    const char *method;
    Str host;     /* As the Host header will have it. */
    Str resource; /* The path and query, as they will be sent. */
    AwsHeaders headers;
    Str body_digest; /* SHA-256, as raw bytes. */
} SigV4Request;

void aws_headers_add(Arena *arena, AwsHeaders *headers, Str name, Str value);

/* Signs every header, and adds those that carry the signature. Authorization comes last. */
void sigv4_sign(Arena *arena, const AwsKeys *keys, SigV4Request *request);
