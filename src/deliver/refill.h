/* refill.h: turns stubs from a stash back into deliveries, by reading their events, a few hundred
 * at a time. Threads: its loop's only. */
#pragma once

#include "base/pool.h"
#include "deliver/stash.h"
#include "store/store.h"

typedef struct Refill Refill;

/* All borrowed. */
typedef struct {
    Store *store;
    Pool *readers;
    Loop *loop;
    /* Takes over the deliveries. One whose event has been erased is left out. */
    void (*on_read)(void *context, List deliveries);
    void *context;
} RefillOptions;

Refill *refill_new(RefillOptions options);
bool refill_from(Refill *refill, Stash *stash); /* False if it is busy, or that is empty. */
void refill_free(Refill *refill);               /* Once the readers have finished. */
