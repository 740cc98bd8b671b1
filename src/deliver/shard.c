#include "deliver/shard.h"

#include "deliver/load.h"
#include "deliver/overflow.h"
#include "destinations/sinks.h"

#include <pthread.h>

/* Between runs of starts the loop reads its sockets. So answers are never left to time out behind
 * our own work, and connections are opened only while the open ones are really busy. */
#define STARTS_PER_TURN 64
#define COLD_START_COST 8

#define MAX_UNRECORDED_BYTES MIB(16)
#define UNRESPONSIVE_AFTER SECONDS(30)

struct Shard {
    Flights flights;
    Outbound *outbound, *to_operator;
    ShardOptions own;
    Timer turn;
    atomic_size_t lag; /* Offers less starts, since the loop last had time to spare. */
    _Atomic Micros unanswered_since; /* TIME_NEVER once it has read its mail. */
    Overflow *overflow;

    pthread_mutex_t offers_lock;
    List offers;     /* Of Delivery. */
    Op offers_ready; /* Posted for as long as there are any. */

    bool is_draining;
    Micros drain_deadline;
    Timer drain_timer;
    Waiter drained;
};

static void request_turn(Shard *shard)
{
    if (!timer_is_running(&shard->turn))
        timer_start(&shard->turn, 0);
}

/* The loop's turn. */

static void halt(Shard *shard)
{
    shard->flights.halted = true;
    timer_stop(&shard->drain_timer);
    op_complete(&shard->drained.op);
}

static void reduce_lag(Shard *shard)
{
    shard->lag -= shard->lag > 0;
}

static void take_turn(Timer *timer)
{
    Shard *shard = CONTAINER_OF(timer, Shard, turn);
    Flights *flights = &shard->flights;
    if (shard->is_draining) {
        if (!flights->halted && flights->all.count == 0)
            halt(shard);
        return;
    }

    for (int budget = STARTS_PER_TURN;;) {
        /* While outcomes cannot be stored, sending more would only make more duplicates later. */
        bool may_start = budget > 0 && flights->unrecorded_bytes < MAX_UNRECORDED_BYTES;
        Action action = dispatch_next(flights->dispatch, may_start);
        switch (action.kind) {
        case ACTION_SEND:
            reduce_lag(shard);
            budget -= action.is_cold ? COLD_START_COST : 1;
            flight_attempt(flights, action.delivery);
            overflow_follow_start(shard->overflow);
            break;
        case ACTION_LOAD:
            load_start(flights, &action);
            break;
        case ACTION_SHED:
            reduce_lag(shard);
            flight_put_back(flights, action.delivery);
            break;
        case ACTION_WAIT:
            if (budget <= 0)
                request_turn(shard);
            else if (may_start)
                shard->lag = 0;
            /* What slow destinations refuse takes longer to put back than it took to read. */
            overflow_follow_turn(shard->overflow, shard->lag + flights->returning,
                                 clock_monotonic());
            return;
        }
    }
}

static void on_flight_progress(Flights *flights)
{
    request_turn(CONTAINER_OF(flights, Shard, flights));
}

/* Offers. */

static void take_offers(Shard *shard, List offers)
{
    if (shard->is_draining)
        delivery_free_all(&offers);
    for (Delivery *delivery; (delivery = LIST_POP(&offers, Delivery, link));) {
        if (overflow_takes(shard->overflow, delivery, shard->lag))
            continue;
        shard->lag++;
        dispatch_offer(shard->flights.dispatch, delivery);
    }
}

static void on_refilled(void *shard, List deliveries)
{
    take_offers(shard, deliveries);
    request_turn(shard);
}

/* Mail from other threads. */

static void expect_answer(Shard *shard)
{
    if (shard->unanswered_since == TIME_NEVER)
        shard->unanswered_since = clock_monotonic();
}

static void post(Shard *shard, Op *op, void (*read)(Op *))
{
    *op = (Op){.home = shard->flights.loop, .resume = read};
    op_complete(op);
}

static void finish_reading(Shard *shard)
{
    shard->unanswered_since = TIME_NEVER;
    request_turn(shard);
}

static void read_offers(Op *op)
{
    Shard *shard = CONTAINER_OF(op, Shard, offers_ready);
    pthread_mutex_lock(&shard->offers_lock);
    List offers = list_take(&shard->offers);
    pthread_mutex_unlock(&shard->offers_lock);

    take_offers(shard, offers);
    finish_reading(shard);
}

void shard_offer(Shard *shard, List deliveries)
{
    expect_answer(shard);
    pthread_mutex_lock(&shard->offers_lock);
    bool is_first = shard->offers.count == 0;
    list_append(&shard->offers, deliveries);
    pthread_mutex_unlock(&shard->offers_lock);
    if (is_first)
        post(shard, &shard->offers_ready, read_offers);
}

typedef struct {
    Op op;
    Shard *shard;
    LaneRef lane;
    char tenant_id[];
} Wake;

static void read_wake(Op *op)
{
    Wake *wake = CONTAINER_OF(op, Wake, op);
    if (!wake->shard->is_draining)
        dispatch_wake(wake->shard->flights.dispatch, wake->lane);
    finish_reading(wake->shard);
    free(wake);
}

void shard_wake(Shard *shard, LaneRef lane)
{
    Wake *wake = must(malloc(sizeof *wake + lane.tenant_id.len));
    *wake = (Wake){.shard = shard, .lane = {lane.id, {wake->tenant_id, lane.tenant_id.len}}};
    if (lane.tenant_id.len)
        memcpy(wake->tenant_id, lane.tenant_id.ptr, lane.tenant_id.len);
    expect_answer(shard);
    post(shard, &wake->op, read_wake);
}

size_t shard_lag(Shard *shard)
{
    return shard->lag;
}

bool shard_takes_bursts(Shard *shard)
{
    return overflow_is_open(shard->overflow);
}

bool shard_is_responsive(Shard *shard)
{
    return shard->unanswered_since > clock_monotonic() - UNRESPONSIVE_AFTER;
}

/* Starting and stopping. */

static void give_up_draining(Timer *timer)
{
    Shard *shard = CONTAINER_OF(timer, Shard, drain_timer);
    log_warn("stopping with attempts unfinished; they will be made again",
             LOG_INT("count", (int64_t)shard->flights.all.count));
    halt(shard);
}

static void set_up(void *arg)
{
    Shard *shard = arg;
    Flights *flights = &shard->flights;
    shard->outbound =
        outbound_new(flights->loop, flights->options->outbound, shard->own.limits.slots);
    flights->dispatch = dispatch_new(shard->own.limits);
    shard->overflow = overflow_new((OverflowOptions){
        .size = shard->own.overflow_size,
        .arriving_batches = shard->own.arriving_batches,
        .refill = {flights->options->store, shard->own.readers, flights->loop, on_refilled, shard},
    });
    flights->senders = senders_new(flights->options->registry, shard->outbound);
    timer_init(&shard->turn, flights->loop, take_turn);
    timer_init(&shard->drain_timer, flights->loop, give_up_draining);
}

Shard *shard_start(const EngineOptions *options, ShardOptions own)
{
    Shard *shard = NEW(Shard);
    shard->flights.options = options;
    shard->flights.loop = loop_start("delivery");
    shard->flights.on_progress = on_flight_progress;
    shard->own = own;
    pthread_mutex_init(&shard->offers_lock, NULL);
    shard->unanswered_since = TIME_NEVER;
    loop_call(shard->flights.loop, set_up, shard);
    return shard;
}

typedef struct {
    Shard *shard;
    Error *err;
} SinkOpening;

static void open_sink(void *arg)
{
    enum { MAX_CONNECTIONS = 512 };
    const SinkOpening *opening = arg;
    Shard *shard = opening->shard;
    const EngineOptions *options = shard->flights.options;
    Sender *sink;
    shard->to_operator =
        outbound_new(shard->flights.loop, options->operator_outbound, MAX_CONNECTIONS);
    if (sink_open(&options->settings->operator_events, shard->to_operator, &sink, opening->err))
        shard->flights.sink = sink;
}

bool shard_open_sink(Shard *shard, Error *err)
{
    loop_call(shard->flights.loop, open_sink, &(SinkOpening){shard, err});
    return shard->flights.sink != NULL;
}

static void begin_drain(void *arg)
{
    Shard *shard = arg;
    shard->is_draining = true;
    timer_start(&shard->drain_timer, shard->drain_deadline - clock_monotonic());
    request_turn(shard);
}

void shard_begin_drain(Shard *shard, Micros deadline)
{
    waiter_op(&shard->drained);
    shard->drain_deadline = deadline;
    loop_call(shard->flights.loop, begin_drain, shard);
}

void shard_await_drain(Shard *shard)
{
    waiter_wait(&shard->drained);
}

static void tear_down(void *arg)
{
    Shard *shard = arg;
    timer_stop(&shard->turn);
    outbound_drop_calls(shard->outbound);
    if (shard->to_operator)
        outbound_drop_calls(shard->to_operator);
    flights_abandon(&shard->flights);
    loads_abandon(&shard->flights);
    overflow_free(shard->overflow);
    if (shard->flights.sink)
        shard->flights.sink->close(shard->flights.sink);
    outbound_free(shard->to_operator);
    senders_free(shard->flights.senders);
    outbound_free(shard->outbound);
    dispatch_free(shard->flights.dispatch);
}

void shard_free(Shard *shard)
{
    loop_call(shard->flights.loop, tear_down, shard);
    loop_stop(shard->flights.loop);
    free(shard);
}
