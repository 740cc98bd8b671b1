#include "deliver/overflow.h"

#include "telemetry/meter.h"

#include <sched.h>

#define STASHING_LAG 2048
#define REFILLING_LAG 256
#define STARTS_PER_REFILL 4096 /* Whatever the lag, or the stash would wait for a flood to end. */
#define STARTS_PER_YIELD 16
#define MAX_EXCESS_SHARE 8 /* Of its size. Holding back cannot slow any number of publishers. */

struct Overflow {
    OverflowOptions options;
    Stash stash;
    Refill *refill;
    size_t starts_since_refill;
    atomic_size_t excess;
};

static size_t excess_now(const Overflow *overflow)
{
    return overflow->stash.count - MIN(overflow->stash.count, overflow->options.size);
}

bool overflow_takes(Overflow *overflow, Delivery *delivery, size_t lag)
{
    if (!delivery->may_stash || lag < STASHING_LAG ||
        excess_now(overflow) >= overflow->options.size / MAX_EXCESS_SHARE)
        return false;
    stash_put(&overflow->stash, delivery);
    delivery_free(delivery);
    meter_count(METRIC_DELIVERIES_STASHED, NO_LABELS);
    return true;
}

/* On a busy core, each thread that a batch passes through would otherwise wait out the loop's time
 * slice. While there is room, a burst is better off in the store than with its publisher. */
void overflow_follow_start(Overflow *overflow)
{
    if (++overflow->starts_since_refill % STARTS_PER_YIELD == 0 &&
        *overflow->options.arriving_batches > 0 && overflow->stash.count < overflow->options.size)
        sched_yield();
}

void overflow_follow_turn(Overflow *overflow, size_t lag)
{
    bool is_due = lag < REFILLING_LAG || overflow->starts_since_refill >= STARTS_PER_REFILL;
    if (is_due && refill_from(overflow->refill, &overflow->stash))
        overflow->starts_since_refill = 0;
    overflow->excess = excess_now(overflow);
}

size_t overflow_excess(const Overflow *overflow)
{
    return overflow->excess;
}

Overflow *overflow_new(OverflowOptions options)
{
    Overflow *overflow = NEW(Overflow);
    overflow->options = options;
    overflow->refill = refill_new(options.refill);
    return overflow;
}

void overflow_free(Overflow *overflow)
{
    refill_free(overflow->refill);
    stash_clear(&overflow->stash);
    free(overflow);
}
