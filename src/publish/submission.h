/* submission.h: the JSON that a publisher sends, read and checked. */
#pragma once

#include "model/match.h"

typedef struct {
    Event event; /* Its id is empty unless the publisher chose one. */
    Str destination_id;
    Json *metadata, *data;
    bool has_unlisted_topic; /* After a failure: nothing else is wrong with it. */
} Submission;

/* `topics` are those allowed, or empty for any. The result borrows from `json` and from the arena.
 */
MUST_USE bool submission_parse(Arena *arena, StrList topics, JsonText json, Submission *out,
                               Error *err);
