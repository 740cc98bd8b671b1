#include "deliver/overflow.h"

#include "telemetry/meter.h"

#include <sched.h>

#define STASHING_LAG 2048
#define REFILLING_LAG 256
#define STARTS_PER_REFILL 4096 /* Whatever the lag, so that the stash is never starved. */
/* When closed it refills sooner, which slows publishers, as long as the queues have the room. */
#define STARTS_PER_HURRIED_REFILL 1024
#define MOST_HURRIED_LAG 6144
#define STARTS_PER_YIELD 16
#define LONGEST_BURST SECONDS(10)
#define REST_AFTER_FLOOD SECONDS(60)

struct Overflow {
    OverflowOptions options;
    Stash stash;
    Refill *refill;
    size_t starts_since_refill;
    atomic_bool is_open;
    Micros closes_at, opens_at;
};

bool overflow_is_open(const Overflow *overflow)
{
    return overflow->is_open;
}

bool overflow_takes(Overflow *overflow, Delivery *delivery, size_t lag)
{
    if (!delivery->may_stash || lag < STASHING_LAG || !overflow->is_open ||
        overflow->stash.count == overflow->options.size)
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
    if (++overflow->starts_since_refill % STARTS_PER_YIELD == 0 && overflow->is_open &&
        *overflow->options.arriving_batches > 0)
        sched_yield();
}

static void open_or_close(Overflow *overflow, Micros now)
{
    size_t count = overflow->stash.count;
    if (count == 0) {
        overflow->closes_at = TIME_NEVER;
        overflow->is_open = overflow->options.size && now >= overflow->opens_at;
        return;
    }
    overflow->closes_at = MIN(overflow->closes_at, now + LONGEST_BURST);
    if (overflow->is_open && (count == overflow->options.size || now >= overflow->closes_at)) {
        overflow->is_open = false;
        overflow->opens_at = now + REST_AFTER_FLOOD;
    }
}

void overflow_follow_turn(Overflow *overflow, size_t lag, Micros now)
{
    open_or_close(overflow, now);
    bool hurries = !overflow->is_open && lag < MOST_HURRIED_LAG;
    size_t starts = hurries ? STARTS_PER_HURRIED_REFILL : STARTS_PER_REFILL;
    bool is_due = lag < REFILLING_LAG || overflow->starts_since_refill >= starts;
    if (is_due && refill_from(overflow->refill, &overflow->stash))
        overflow->starts_since_refill = 0;
}

Overflow *overflow_new(OverflowOptions options)
{
    Overflow *overflow = NEW(Overflow);
    overflow->options = options;
    overflow->refill = refill_new(options.refill);
    open_or_close(overflow, 0);
    return overflow;
}

void overflow_free(Overflow *overflow)
{
    refill_free(overflow->refill);
    stash_clear(&overflow->stash);
    free(overflow);
}
