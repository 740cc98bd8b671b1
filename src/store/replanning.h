/* replanning.h: mends due times after the wall clock has been set back.
 *
 * A retry that was planned by a clock a year ahead would wait for that year, and so would all that
 * share its ordering key. Its last attempt, dated in the future, gives it away. It then starts its
 * wait again from now, so it is late by that wait at most, and never early.
 * Threads: any. It blocks. */
#pragma once

#include "store/store.h"

/* Starts zeroed, and is kept from one call to the next. */
typedef struct {
    Micros latest_attempt; /* Until a later one is dated, there is nothing new to mend. */
    int64_t moved;         /* By the last call. Their lanes must be armed again. */
} Replanning;

/* Costs one small query, unless there is something to mend. */
MUST_USE bool replanning_run(Store *store, Replanning *replanning, Error *err);
