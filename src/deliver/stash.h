/* stash.h: held deliveries whose events have been let go of, until there is time to send them.
 *
 * Tenants take turns, so that one's burst does not bury another's. But what was stored together is
 * given back together, since it lies on the same pages. Pure: one thread at a time. */
#pragma once

#include "model/delivery.h"

#define STASH_QUEUES 256

/* With its event, all that a first attempt needs. */
typedef struct {
    Seq event;
    LaneId lane;
    int64_t ticket, epoch;
} Stub;

/* A zeroed Stash is empty. */
typedef struct {
    List queues[STASH_QUEUES]; /* By the hash of the tenant. */
    size_t count, turn;
} Stash;

void stash_put(Stash *stash, const Delivery *delivery);
size_t stash_take(Stash *stash, Stub *stubs, size_t limit); /* Returns how many. */
void stash_clear(Stash *stash);
