#include "deliver/engine.h"

#include "deliver/notices.h"
#include "deliver/runner.h"
#include "deliver/shard.h"
#include "deliver/sweeper.h"
#include "destinations/sinks.h"

/* For the whole node. */
#define MAX_HELD_BYTES MIB(96)
#define MAX_IDLE_LANES 32768
#define OVERFLOW_SIZE 200000

#define LARGEST_STASHED_EVENT KIB(4) /* Larger ones fill the queues before a loop lags so far. */

#define LONGEST_PAUSE MILLIS(25)
#define LONGEST_PAUSE_PER_EVENT (MILLIS(1) / 10) /* Where that comes to more. */

struct Engine {
    EngineOptions options;
    Shard **shards;
    size_t shard_count;
    Pool *refill_readers;
    Sweeper *sweeper;
    Runner *runner;
    atomic_bool takes_offers;
    atomic_int arriving_batches;
};

/* By tenant, so that one dispatcher sees all that a tenant is using. */
static Shard *shard_for(const Engine *engine, Str tenant_id)
{
    return engine->shards[str_hash(tenant_id) % engine->shard_count];
}

static void on_lane_due(void *arg, LaneRef lane)
{
    Engine *engine = arg;
    if (lane.id == WATCH_LANE)
        sweeper_on_watch_due(engine->sweeper);
    else if (lane.id == JOBS_LANE)
        runner_on_due(engine->runner);
    else
        shard_wake(shard_for(engine, lane.tenant_id), lane);
}

static void on_doubt(void *engine)
{
    sweeper_on_doubt(((Engine *)engine)->sweeper);
}

/* In a cluster, what one node holds no other can send. And a backlog cap has every held delivery
 * counted, for each destination, on the way in. */
static size_t overflow_size(const EngineOptions *options)
{
    bool must_hold_few =
        store_is_shared(options->store) || options->settings->max_backlog_per_tenant;
    return must_hold_few ? 0 : OVERFLOW_SIZE;
}

static void start_shards(Engine *engine)
{
    enum { FEWEST_SLOTS_PER_SHARD = 4096 }; /* One tenant can use only one shard's. */
    const EngineOptions *options = &engine->options;
    size_t slots = options->max_connections;
    if (options->settings->delivery_max_concurrency > 0)
        slots = MIN(slots, (size_t)options->settings->delivery_max_concurrency);
    size_t count = CLAMP(slots / FEWEST_SLOTS_PER_SHARD, 1, options->threads);
    engine->refill_readers = pool_new("refill", count);
    ShardOptions each = {
        .limits = {slots / count, MAX_HELD_BYTES / count, MAX_IDLE_LANES / count},
        .overflow_size = overflow_size(options) / count,
        .readers = engine->refill_readers,
        .arriving_batches = &engine->arriving_batches,
    };

    engine->shards = NEW_ARRAY(Shard *, count);
    while (engine->shard_count < count)
        engine->shards[engine->shard_count++] = shard_start(options, each);
    engine->takes_offers = true;
}

bool engine_start(EngineOptions options, Engine **out, Error *err)
{
    Sweeper *sweeper;
    Micros lease = SECONDS(options.settings->retry.visibility_timeout_seconds);
    if (!sweeper_start(options.store, options.schedule, lease, &sweeper, err))
        return false;

    Engine *engine = *out = NEW(Engine);
    engine->options = options;
    engine->sweeper = sweeper;
    engine->runner = runner_new(&engine->options);
    if (options.threads)
        start_shards(engine);
    bool has_sink = sink_is_set_up(&options.settings->operator_events);
    if (options.threads && has_sink && !shard_open_sink(shard_for(engine, STR("")), err))
        return false;
    if (!has_sink && options.settings->operator_events.topics.count)
        log_warn("OPERATOR_EVENTS_TOPICS is set, but no sink is, so none will be sent");
    schedule_listen(options.schedule,
                    (ScheduleListener){options.threads ? on_lane_due : NULL, on_doubt, engine});
    return true;
}

void engine_drain(Engine *engine, Micros deadline)
{
    if (!engine)
        return;
    engine->takes_offers = false;
    schedule_listen(engine->options.schedule, (ScheduleListener){0});
    runner_free(engine->runner);
    for (size_t i = 0; i < engine->shard_count; i++)
        shard_begin_drain(engine->shards[i], deadline);
    for (size_t i = 0; i < engine->shard_count; i++)
        shard_await_drain(engine->shards[i]);
    pool_free(engine->refill_readers);
}

void engine_hand_over(Engine *engine)
{
    if (engine)
        sweeper_stop(engine->sweeper);
}

void engine_free(Engine *engine)
{
    if (!engine)
        return;
    for (size_t i = 0; i < engine->shard_count; i++)
        shard_free(engine->shards[i]);
    free(engine->shards);
    free(engine);
}

/* Accepting costs less than delivering. So on a saturated node publishers would run ahead, and each
 * event would then be written out and read back, leaving still less time to deliver it. They are
 * slowed a little, never stopped. A slow destination causes no lag, and so no pause. */
static Micros pause_for(size_t lag, size_t batch_size)
{
    enum { HARMLESS_LAG = 512, MICROS_PER_DELIVERY = 8 };
    Micros longest = MAX(LONGEST_PAUSE, (Micros)batch_size * LONGEST_PAUSE_PER_EVENT);
    return lag > HARMLESS_LAG ? MIN((Micros)(lag - HARMLESS_LAG) * MICROS_PER_DELIVERY, longest)
                              : 0;
}

/* A delivery that waits for its key never reaches a loop, and so causes no lag. Yet a crowd of them
 * costs the writer a page each, which would leave it no time to move any key on. */
static Micros pause_when_blocked(const Accept *accept)
{
    enum { BUSY_COMMIT = 32 };
    Micros took = clock_wall() - accept->event->accepted_at;
    return accept->change.batch_size >= BUSY_COMMIT ? CLAMP(2 * took, 0, LONGEST_PAUSE) : 0;
}

bool engine_takes_offers(Engine *engine)
{
    return engine->takes_offers;
}

void engine_begin_batch(Engine *engine)
{
    engine->arriving_batches++;
}

void engine_end_batch(Engine *engine)
{
    engine->arriving_batches--;
}

Micros engine_offer(Engine *engine, SharedEvent *shared, const Accept *accept, int64_t epoch,
                    size_t batch_size)
{
    const Event *event = &shared->event;
    List held = {0};
    bool is_blocked = false;
    bool may_stash = batch_size > 1 && shared->size <= LARGEST_STASHED_EVENT;
    for (size_t i = 0; i < accept->count; i++) {
        const Placement *placement = &accept->placements[i];
        LaneRef lane = {placement->lane, event->tenant_id};
        is_blocked |= placement->place == PLACE_BLOCKED;
        if (placement->place == PLACE_WAITING)
            schedule_arm(engine->options.schedule, lane, event->deliver_at);
        if (placement->place != PLACE_HELD)
            continue;
        Delivery *delivery = delivery_new(shared, lane.id, accept->ticket, epoch);
        delivery->may_stash = may_stash;
        list_push(&held, &delivery->link);
    }
    if (held.count == 0)
        return is_blocked ? pause_when_blocked(accept) : 0;
    Shard *shard = shard_for(engine, event->tenant_id);
    shard_offer(shard, held);
    return may_stash && shard_takes_bursts(shard) ? 0 : pause_for(shard_lag(shard), batch_size);
}

bool engine_request_retry(Engine *engine, const Event *event, const Destination *destination,
                          Error *err)
{
    Micros now = clock_wall();
    if (!store_request_retry(engine->options.store, event, destination, now, err))
        return false;
    engine_wake(engine, (LaneRef){destination->lane, event->tenant_id});
    return true;
}

void engine_wake(Engine *engine, LaneRef lane)
{
    schedule_arm(engine->options.schedule, lane, clock_wall());
}

bool engine_notify_operator(Engine *engine, const char *topic, Str data, Error *err)
{
    const Settings *settings = engine->options.settings;
    if (!notice_is_wanted(settings, topic))
        return true;
    Arena scratch = {0};
    Event notice = notice_new(&scratch, settings, topic, (Str){0}, data);
    bool ok = store_post_notice(engine->options.store, &notice, err);
    arena_release(&scratch);
    engine_wake(engine, (LaneRef){.id = OPERATOR_LANE});
    return ok;
}

bool engine_is_delivering(Engine *engine)
{
    for (size_t i = 0; i < engine->shard_count; i++)
        if (!shard_is_responsive(engine->shards[i]))
            return false;
    return true;
}
