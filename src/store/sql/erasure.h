/* erasure.h: carries out the erasures that were asked for, one at a time. Only the request is
 * stored: after a restart, or on another node, the search for what is left starts again.
 * Threads: the cleaner's. */
#pragma once

#include "store/cleaner.h"

typedef enum {
    ERASING_NOTHING,
    ERASING_DEAD_LETTERS,
    ERASING_NOTICES,
    ERASING_EVENTS,
    ERASING_ROLLUPS,
    ERASING_LOGS,
} ErasureStage;

/* Start one with its store. */
typedef struct {
    Store *store;
    ErasureStage stage;
    Arena arena; /* For the two ids. */

    Str tenant_id;
    Micros asked_at;
    Seq last_event;
    LaneId last_lane;
    bool is_last_look;

    Position after;   /* In the stage's search, */
    bool looks_again; /* which is repeated until it finds nothing. */
} Erasure;

/* *again_in is TIME_NEVER once none is left. */
MUST_USE bool erasure_step(Erasure *erasure, Micros *again_in, Error *err);
void erasure_free(Erasure *erasure);
