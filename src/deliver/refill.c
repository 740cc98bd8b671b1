#include "deliver/refill.h"

#include "base/log.h"

#define MAX_STUBS 1024

struct Refill {
    RefillOptions options;
    Op op;
    Timer rest;   /* After a failure. */
    bool is_busy; /* Reading or resting. */

    /* These are the reader's while it has the Op. */
    Stub stubs[MAX_STUBS];
    size_t count; /* Of those not read yet, which after a failure is all of them. */
    List deliveries;
};

static void report(Refill *refill)
{
    refill->is_busy = false;
    refill->options.on_read(refill->options.context, list_take(&refill->deliveries));
}

static void on_rested(Timer *timer)
{
    report(CONTAINER_OF(timer, Refill, rest));
}

static void on_read(Op *op)
{
    Refill *refill = CONTAINER_OF(op, Refill, op);
    if (refill->count)
        timer_start(&refill->rest, STORE_RETRY_DELAY);
    else
        report(refill);
}

static int by_event(const void *a, const void *b)
{
    Seq left = ((const Stub *)a)->event, right = ((const Stub *)b)->event;
    return (left > right) - (left < right);
}

static bool read_stubs(Refill *refill, Error *err)
{
    Seq seqs[MAX_STUBS];
    SharedEvent *events[MAX_STUBS];
    qsort(refill->stubs, refill->count, sizeof *refill->stubs, by_event);
    for (size_t i = 0; i < refill->count; i++)
        seqs[i] = refill->stubs[i].event;
    if (!store_load_events(refill->options.store, seqs, refill->count, events, err))
        return false;

    for (size_t i = 0; i < refill->count; i++) {
        const Stub *stub = &refill->stubs[i];
        if (events[i])
            list_push(&refill->deliveries,
                      &delivery_new(events[i], stub->lane, stub->ticket, stub->epoch)->link);
        event_release(events[i]);
    }
    refill->count = 0;
    return true;
}

static void run_on_reader(Op *op)
{
    Error err = {0};
    if (!read_stubs(CONTAINER_OF(op, Refill, op), &err))
        log_error("cannot read back a batch's events", LOG_TEXT("error", err.message));
    op->resume = on_read;
    op_complete(op);
}

bool refill_from(Refill *refill, Stash *stash)
{
    if (refill->is_busy)
        return false;
    if (refill->count == 0)
        refill->count = stash_take(stash, refill->stubs, MAX_STUBS);
    if (refill->count == 0)
        return false;
    refill->is_busy = true;
    refill->op = (Op){.home = refill->options.loop, .resume = run_on_reader};
    pool_submit(refill->options.readers, &refill->op);
    return true;
}

Refill *refill_new(RefillOptions options)
{
    Refill *refill = NEW(Refill);
    refill->options = options;
    timer_init(&refill->rest, options.loop, on_rested);
    return refill;
}

void refill_free(Refill *refill)
{
    timer_stop(&refill->rest);
    free(refill);
}
