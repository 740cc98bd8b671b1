/* sweeper.h: makes the schedule agree with the store, and takes over from nodes that have died.
 *
 * The watch for dead nodes is itself a lane in the schedule. It falls due when the first lease may
 * run out, and is absent while no node has one, so an idle cluster has only the slow sweep.
 * Threads: any. */
#pragma once

#include "schedule/schedule.h"
#include "store/store.h"

typedef struct Sweeper Sweeper;

/* Arms every lane that has waiting work before it returns. With a store of its own, a node needs
 * another sweep only when the clock has been set back. */
MUST_USE bool sweeper_start(Store *store, Schedule *schedule, Micros lease, Sweeper **out,
                            Error *err);
/* Hands what this node still holds to the others. Nothing may be submitted to the store after it.
 * NULL is fine. */
void sweeper_stop(Sweeper *sweeper);

/* Neither blocks. */
void sweeper_on_watch_due(Sweeper *sweeper);
void sweeper_on_doubt(Sweeper *sweeper);
