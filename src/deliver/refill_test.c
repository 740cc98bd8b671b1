/* With a real store, loop and reader. */
#include "deliver/refill.h"

#include "store/fixture.h"

static Stash stash;
static RefillOptions options;
static Refill *refill;
static Waiter reported;
static List given;

static void on_read(void *context, List deliveries)
{
    (void)context;
    given = deliveries;
    op_complete(&reported.op);
}

static void start_reading(void *unused)
{
    (void)unused;
    refill = refill ? refill : refill_new(options);
    CHECK(refill_from(refill, &stash));
    CHECK(!refill_from(refill, &stash));
}

static void read_once(void)
{
    waiter_op(&reported);
    loop_call(options.loop, start_reading, NULL);
    waiter_wait(&reported);
}

static void free_refill(void *unused)
{
    (void)unused;
    refill_free(refill);
    refill = NULL;
}

static void begin_reading(void)
{
    begin();
    options = (RefillOptions){store, pool_new("reader", 1), loop_start("loop"), on_read, NULL};
}

static void end_reading(void)
{
    pool_free(options.readers);
    loop_call(options.loop, free_refill, NULL);
    loop_stop(options.loop);
    end();
}

static Seq store_event(const char *data)
{
    Event event = {.tenant_id = STR("t"), .deliver_at = 100, .data = str_from(data)};
    Accept accept = {.event = &event, .unique_since = TIME_NEVER};
    commit(&accept.change);
    return event.seq;
}

static void stash_for(Seq seq, LaneId lane)
{
    SharedEvent shared = {.event = {.seq = seq, .tenant_id = STR("t")}};
    stash_put(&stash, &(Delivery){.shared = &shared, .lane = lane, .ticket = 5, .epoch = lane});
}

/* The epoch must be the old one, since a pause or a cancellation is noticed by it. */
static void check_next(const char *data, LaneId lane)
{
    Delivery *delivery = LIST_POP(&given, Delivery, link);
    CHECK(delivery && delivery->lane == lane && delivery->epoch == lane && delivery->ticket == 5);
    CHECK(delivery->due == 100 && !delivery->may_stash);
    CHECK_STR(delivery_event(delivery)->data, data);
    delivery_free(delivery);
}

TEST(each_comes_back_as_it_was_held_unless_its_event_is_gone)
{
    begin_reading();
    Seq first = store_event("{\"n\": 1}");
    store_event("{\"is\": \"not wanted\"}");
    Seq last = store_event("{\"n\": 1.10}");
    stash_for(last + 1, 9);
    stash_for(last, 3);
    stash_for(first - 1, 9);
    stash_for(first, 2);
    stash_for(first, 2);
    read_once();
    check_next("{\"n\": 1}", 2);
    check_next("{\"n\": 1}", 2);
    check_next("{\"n\": 1.10}", 3);
    CHECK(given.count == 0 && stash.count == 0);
    end_reading();
}

static bool fail_to_load(Store *self, const Seq *seqs, size_t count, SharedEvent **out, Error *why)
{
    (void)self, (void)seqs, (void)count, (void)out;
    return fail(why, ERR_UNAVAILABLE, "the disk is out");
}

TEST(a_failed_read_is_made_again_after_a_rest)
{
    begin_reading();
    stash_for(store_event("{}"), 1);
    const StoreOps *real = store->ops;
    store->ops = &(StoreOps){.load_events = fail_to_load};
    Micros started = clock_monotonic();
    read_once();
    CHECK(given.count == 0 && clock_monotonic() - started >= STORE_RETRY_DELAY - TIMER_SLACK);

    store->ops = real;
    read_once();
    check_next("{}", 1);
    end_reading();
}
