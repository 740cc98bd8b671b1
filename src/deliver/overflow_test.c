/* When it takes deliveries. The store is empty, so those that it reads back are simply dropped. */
#include "deliver/overflow.h"

#include "store/fixture.h"

enum { SIZE = 100, HIGH_LAG = 5000 };

static OverflowOptions options;
static Overflow *overflow;

static void drop(void *context, List deliveries)
{
    (void)context;
    delivery_free_all(&deliveries);
}

static bool takes(bool is_of_batch, size_t lag)
{
    SharedEvent *shared = event_share(&(Event){.seq = 1, .tenant_id = STR("t")});
    Delivery *delivery = delivery_new(shared, 1, 0, 0);
    event_release(shared);
    delivery->may_stash = is_of_batch;
    bool is_taken = overflow_takes(overflow, delivery, lag);
    if (!is_taken)
        delivery_free(delivery);
    return is_taken;
}

static bool is_open_at(Micros now, size_t lag)
{
    overflow_follow_turn(overflow, lag, now);
    return overflow_is_open(overflow);
}

static void free_overflow(void *unused)
{
    (void)unused;
    overflow_free(overflow);
}

static void run_on_loop(void (*script)(void *), size_t size)
{
    static const atomic_int no_batches;
    begin();
    options = (OverflowOptions){
        size, &no_batches, {store, pool_new("reader", 1), loop_start("loop"), drop, NULL}};
    overflow = overflow_new(options);
    loop_call(options.refill.loop, script, NULL);
    pool_free(options.refill.readers);
    loop_call(options.refill.loop, free_overflow, NULL);
    loop_stop(options.refill.loop);
    end();
}

static void fill(void *unused)
{
    (void)unused;
    CHECK(!takes(false, HIGH_LAG) && !takes(true, 1000));
    for (int i = 0; i < SIZE; i++)
        CHECK(is_open_at(0, HIGH_LAG) && takes(true, HIGH_LAG));
    CHECK(!takes(true, HIGH_LAG) && !is_open_at(0, HIGH_LAG));
    CHECK(!is_open_at(SECONDS(1), 0)); /* This empties it. */
    CHECK(!is_open_at(SECONDS(59), 0) && !takes(true, HIGH_LAG));
    CHECK(is_open_at(SECONDS(60), 0) && takes(true, HIGH_LAG));
}

TEST(it_takes_only_batches_that_lag_and_rests_once_it_has_filled)
{
    run_on_loop(fill, SIZE);
}

static void linger(void *unused)
{
    (void)unused;
    CHECK(is_open_at(0, 0) && takes(true, HIGH_LAG));
    CHECK(is_open_at(HOURS(1), HIGH_LAG) && is_open_at(HOURS(1) + SECONDS(9), HIGH_LAG));
    CHECK(!is_open_at(HOURS(1) + SECONDS(10), HIGH_LAG) && !is_open_at(HOURS(2), HIGH_LAG));
    for (int i = 0; i < 1024; i++)
        overflow_follow_start(overflow);
    CHECK(!is_open_at(HOURS(2), HIGH_LAG)); /* This empties it, in spite of the lag. */
    CHECK(is_open_at(HOURS(2), HIGH_LAG));
}

TEST(a_long_burst_closes_it_until_it_is_empty)
{
    run_on_loop(linger, SIZE);
}

static void stay_closed(void *unused)
{
    (void)unused;
    CHECK(!overflow_is_open(overflow) && !is_open_at(HOURS(1), 0) && !takes(true, HIGH_LAG));
}

TEST(one_of_no_size_never_opens)
{
    run_on_loop(stay_closed, 0);
}
