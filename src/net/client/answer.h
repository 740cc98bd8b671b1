/* answer.h: gathers what a receiver answers, in either version of HTTP, within limits. Pure. */
#pragma once

#include "base/buf.h"
#include "net/client/http_client.h"

#define MAX_HEAD_BYTES KIB(64) /* Interim heads count towards it. */
#define MAX_NAME_KEPT 127      /* A header with a longer name is passed over. */

/* Starts zeroed, but for the first four. */
typedef struct {
    Arena *arena;
    size_t max_body_bytes;
    bool keeps_headers, keeps_trailers;

    size_t head_bytes; /* The protocol counts them. Not 0 once anything has been heard. */
    int status;        /* Once the final head is complete. */
    Str location, retry_after, content_encoding, envoy_flags;
    StrPair *headers;
    size_t header_count;
    Buf body;
    bool body_too_large;
    struct z_stream_s *inflater;
} Answer;

void answer_free(Answer *answer); /* What is not in the arena. It may be called again. */

/* Where a header of this name is to be kept, or NULL if it is of no use. */
Str *answer_place_for(Answer *answer, Str name);
void answer_keep(Answer *answer, Str *place, Str value);
void answer_end_head(Answer *answer, int status); /* An interim head is forgotten. */
/* False if there is no point in reading on: the body is too large, or cannot be decoded. */
MUST_USE bool answer_add_body(Answer *answer, Str bytes);

/* The most that a peer could need to send for it, however wastefully it is framed. */
size_t answer_wire_limit(const Answer *answer);
bool answer_is_success(const Answer *answer);
Str answer_envoy_failure(const Answer *answer); /* Envoy's flags, if they report one. */
HttpResponse answer_to_response(const Answer *answer, Str url); /* Of one that has a status. */
