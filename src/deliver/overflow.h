/* overflow.h: lets batches be accepted faster than a loop can send them. What it has no time for
 * stays held in the store, waits here without its event, and is read back later. Putting it back to
 * waiting would cost several times as much, on a node that is already short of time.
 *
 * A burst that fills it, or goes on too long, is a flood. Then it closes for a while, and
 * publishers are held back until it has emptied, and to the rate of sending after that.
 * Threads: its loop's only, but for overflow_is_open(). */
#pragma once

#include "deliver/refill.h"

#include <stdatomic.h>

typedef struct Overflow Overflow;

typedef struct {
    size_t size;                        /* In deliveries. With none, it never opens. */
    const atomic_int *arriving_batches; /* Borrowed. */
    RefillOptions refill;
} OverflowOptions;

Overflow *overflow_new(OverflowOptions options);
void overflow_free(Overflow *overflow); /* Once the readers have finished. */
bool overflow_is_open(const Overflow *overflow);

/* In these, `lag` is how many deliveries the loop has before it. */

bool overflow_takes(Overflow *overflow, Delivery *delivery, size_t lag); /* If so, it is freed. */
void overflow_follow_start(Overflow *overflow); /* After each send is begun. */
void overflow_follow_turn(Overflow *overflow, size_t lag, Micros now); /* Monotonic. */
