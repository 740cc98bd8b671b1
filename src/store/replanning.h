/* replanning.h: mends due times after the wall clock has been set back.
 *
 * What was accepted or retried by a clock a year ahead would wait for that year. So what was due
 * at once becomes due now, and a retry starts its wait again: it is late by that wait at most, and
 * never early. A scheduled event keeps its time.
 * Threads: any. It blocks. */
#pragma once

#include "store/store.h"

/* Starts zeroed, and is kept from one call to the next. */
typedef struct {
    Micros lead;        /* Of the wall clock over the monotonic one. */
    Micros latest_seen; /* Of the stored times. One in the future is a sign of a step. */
    int passes_owed;    /* A step gets a second, for what was being committed during the first. */
    int64_t moved;      /* By the last call. Their lanes must be armed again. */
} Replanning;

/* Costs two small queries, unless it finds signs of a step or is told of one. */
MUST_USE bool replanning_run(Store *store, Replanning *replanning, bool was_stepped, Error *err);
