#include "deliver/flight.h"

#include "base/prefetch.h"
#include "deliver/outcome.h"
#include "deliver/reporting.h"

#define POSTPONEMENT SECONDS(1)
#define WIDEST_STAGGER SECONDS(1)
#define FAILURE_LINES_PER_SECOND 20
#define SENDING_BYTES KIB(5) /* Of a flight, with all that a usual webhook puts in its arena. */

/* What a flight is waiting for. */
typedef enum {
    STEP_START,
    STEP_LOADING_TENANT,
    STEP_SENDING,
    STEP_HOLDING_SLOT, /* For a while after a send that went badly. */
    STEP_RESTING,      /* Before it tries the store again. */
    STEP_RECORDING,
} Step;

typedef struct {
    Link link;
    Flights *flights;
    Step step;
    Arena arena;
    Timer timer;
    Delivery *delivery;
    CatalogLoad load;
    OpenSender *sender;
    Micros started;
    Message message; /* Its Op serves for every step. */
    Outcome outcome;
    size_t unrecorded_bytes;
    bool is_returning;
    max_align_t first_room[]; /* Of its arena. */
} Flight;

static_assert(sizeof(Flight) < SENDING_BYTES, "a flight must leave room for its arena");

static void release_slot(Flight *flight, Signal signal)
{
    Flights *flights = flight->flights;
    dispatch_report(flights->dispatch, flight->delivery,
                    (Feedback){signal, flight->started, clock_monotonic()});
    flight->unrecorded_bytes = SENDING_BYTES + flight->arena.size + flight->delivery->shared->size;
    flights->unrecorded_bytes += flight->unrecorded_bytes;
    flights->on_progress(flights);
}

static void wait_for(Flight *flight, Step step, Micros delay)
{
    flight->step = step;
    timer_start(&flight->timer, delay);
}

static void record(Flight *flight)
{
    flight->step = STEP_RECORDING;
    store_submit(flight->flights->options->store, &flight->outcome.settle.change,
                 &flight->message.op);
}

static void end_unsent(Flight *flight, Fate fate, Str reason)
{
    flight->outcome.settle.fate = fate;
    flight->outcome.settle.reason = reason;
    release_slot(flight, SIGNAL_NONE);
    record(flight);
}

/* An attempt that may open the breaker keeps its slot until that is known. A refused connection is
 * far quicker than a commit, so the lane's whole queue would otherwise spend an attempt first. */
static bool keeps_slot_until_recorded(const Flight *flight)
{
    return flight->outcome.for_lane.was_unreachable && flight->outcome.limits.breaker_failures;
}

static void end_sent(Flight *flight, Signal signal)
{
    if (!keeps_slot_until_recorded(flight))
        release_slot(flight, signal);
    record(flight);
}

static void log_result(Flight *flight)
{
    const SendResult *result = &flight->message.result;
    LogLevel level = result->status == SEND_DELIVERED ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARN;
    if (!log_enabled(level) ||
        !(log_enabled(LOG_LEVEL_DEBUG) ||
          log_throttle_allows(&flight->flights->failure_log, FAILURE_LINES_PER_SECOND)))
        return;
    const Event *event = flight->message.event;
    LOG_AT(level, result->status == SEND_POSTPONED ? "delivery.postponed" : "delivery.attempted",
           LOG_STR("tenant_id", event->tenant_id), LOG_STR("event_id", event->id),
           LOG_STR("destination_id", flight->outcome.attempt.destination_id),
           LOG_INT("attempt_number", flight->delivery->attempts + 1), LOG_STR("code", result->code),
           LOG_STR("cause", result->cause), {0});
}

static void give_back_sender(Flight *flight)
{
    if (flight->sender)
        senders_give_back(flight->flights->senders, flight->sender);
    flight->sender = NULL;
}

/* Attempts that begin together time out together, and would then be recorded, reloaded and
 * reconnected in one burst, every round, with healthy destinations waiting behind it. */
static Micros stagger_for(const Flight *flight)
{
    Micros took = MILLIS(flight->outcome.attempt.latency_ms);
    Micros widest = MIN((Micros)flight->flights->all.count * MILLIS(4), WIDEST_STAGGER);
    return took >= SECONDS(1) ? (Micros)random_below(widest) : 0;
}

static void on_sent(Flight *flight)
{
    SendStatus status = flight->message.result.status;
    give_back_sender(flight);
    log_result(flight);
    if (status == SEND_POSTPONED) {
        report_send_postponed();
        /* It keeps its slot meanwhile, or the lane would spin through its whole backlog. */
        flight->outcome.settle.due = clock_wall(); /* Behind the rest of its lane. */
        wait_for(flight, STEP_HOLDING_SLOT, POSTPONEMENT);
        return;
    }
    Micros took = clock_monotonic() - flight->started;
    outcome_conclude(&flight->outcome, &flight->message, took);
    report_attempt(&flight->outcome, took);
    Micros stagger = send_status_is_congestion(status) ? stagger_for(flight) : 0;
    if (stagger) {
        wait_for(flight, STEP_HOLDING_SLOT, stagger);
        return;
    }
    end_sent(flight, send_status_is_congestion(status) ? SIGNAL_CONGESTED : SIGNAL_ANSWERED);
}

static void begin_send(Flight *flight, const Destination *destination, const Terms *terms)
{
    outcome_expect(&flight->outcome, flight->flights->options->registry, destination, terms);
    flight->message.time = clock_wall();
    flight->message.timeout = terms->timeout;
    flight->started = clock_monotonic();
    flight->step = STEP_SENDING;
    report_send_begun(flight->delivery, flight->message.time);
}

static void send_to_destination(Flight *flight, const Destination *destination, const Terms *terms)
{
    begin_send(flight, destination, terms);
    Error err;
    err.kind = ERR_NONE;
    if (senders_borrow(flight->flights->senders, destination, &flight->sender, &err)) {
        sender_send(flight->sender, &flight->message);
        return;
    }
    flight->message.result = send_result_error(
        &flight->arena,
        arena_printf(&flight->arena, "failed to create publisher: %s", err.message));
    on_sent(flight);
}

static void send_to_operator(Flight *flight)
{
    Sender *sink = flight->flights->sink;
    if (!sink) {
        end_unsent(flight, FATE_CANCELLED, REASON_DELETED);
        return;
    }
    Terms terms = terms_of_operator_lane();
    begin_send(flight, NULL, &terms);
    sink->send(sink, &flight->message);
}

static void on_destination(Flight *flight, const Tenant *tenant, const Destination *destination)
{
    const Delivery *delivery = flight->delivery;
    Terms terms = terms_of(flight->flights->options->settings, tenant, destination);
    if (delivery->epoch != tenant->epoch || (terms.is_gated && !delivery->is_metered))
        end_unsent(flight, FATE_WAITING, (Str){0});
    else if (destination_is_disabled(destination))
        end_unsent(flight, FATE_SKIPPED, REASON_DISABLED);
    else if (delivery->has_expired)
        end_unsent(flight, FATE_FAILED, REASON_PARKED);
    else
        send_to_destination(flight, destination, &terms);
}

/* Releases the tenant, which may be large, so that a slow attempt does not keep it alive. */
static void on_tenant(Flight *flight, Tenant *tenant)
{
    const Destination *destination = tenant_find_lane(tenant, flight->delivery->lane);
    if (destination)
        on_destination(flight, tenant, destination);
    else
        end_unsent(flight, FATE_CANCELLED, REASON_DELETED);
    tenant_release(tenant);
}

static void on_tenant_loaded(Flight *flight)
{
    Tenant *tenant = flight->load.tenant;
    flight->load.tenant = NULL;
    if (tenant)
        on_tenant(flight, tenant);
    else
        wait_for(flight, STEP_START, STORE_RETRY_DELAY);
}

static void find_tenant(Flight *flight)
{
    flight->step = STEP_LOADING_TENANT;
    if (catalog_get(flight->flights->options->catalog, flight->message.event->tenant_id,
                    &flight->load, &flight->message.op))
        on_tenant_loaded(flight);
}

static void free_flight(Flight *flight)
{
    flight->flights->unrecorded_bytes -= flight->unrecorded_bytes;
    flight->flights->returning -= flight->is_returning;
    list_remove(&flight->flights->all, &flight->link);
    timer_stop(&flight->timer);
    give_back_sender(flight);
    tenant_release(flight->load.tenant); /* If it was halted with a load on its way. */
    delivery_free(flight->delivery);
    arena_release(&flight->arena);
    free(flight);
}

static void report_lane_changes(Flight *flight, LaneRef lane)
{
    const Outcome *outcome = &flight->outcome;
    LogField tenant = LOG_STR("tenant_id", lane.tenant_id);
    LogField destination = LOG_STR("destination_id", outcome->attempt.destination_id);
    if (outcome->settle.disabled)
        log_warn("destination disabled", tenant, destination,
                 LOG_STR("reason", outcome_disabling_reason(outcome)));
    if (outcome->settle.moved_breaker)
        log_info(outcome->left_lane_parked ? "circuit opened" : "circuit closed", tenant,
                 destination);
}

static void on_recorded(Flight *flight)
{
    Flights *flights = flight->flights;
    Schedule *schedule = flights->options->schedule;
    const Settle *settle = &flight->outcome.settle;
    if (!settle->change.committed) {
        wait_for(flight, STEP_RESTING, STORE_RETRY_DELAY);
        return;
    }
    report_settled(&flight->outcome);
    LaneRef lane = delivery_lane(flight->delivery);
    catalog_check(flights->options->catalog, &settle->change);
    if (settle->disable_version || settle->moved_breaker) {
        catalog_forget(flights->options->catalog, lane.tenant_id);
        report_lane_changes(flight, lane);
    }
    if (keeps_slot_until_recorded(flight))
        release_slot(flight, SIGNAL_CONGESTED);
    bool may_open_gate = flight->delivery->is_metered || settle->moved_breaker || settle->disabled;
    if (may_open_gate || settle->next_due != TIME_NEVER)
        schedule_arm(schedule, lane, may_open_gate ? clock_wall() : settle->next_due);
    if (settle->notice_count)
        schedule_arm(schedule, (LaneRef){.id = OPERATOR_LANE}, clock_wall());
    free_flight(flight);
    flights->on_progress(flights);
}

static void advance(Flight *flight)
{
    if (flight->flights->halted)
        return;
    switch (flight->step) {
    case STEP_START:
        find_tenant(flight);
        break;
    case STEP_LOADING_TENANT:
        on_tenant_loaded(flight);
        break;
    case STEP_SENDING:
        on_sent(flight);
        break;
    case STEP_HOLDING_SLOT:
        end_sent(flight, SIGNAL_CONGESTED);
        break;
    case STEP_RESTING:
        record(flight);
        break;
    case STEP_RECORDING:
        on_recorded(flight);
        break;
    }
}

static void on_op(Op *op)
{
    advance(CONTAINER_OF(op, Flight, message.op));
}

static void on_timer(Timer *timer)
{
    advance(CONTAINER_OF(timer, Flight, timer));
}

static Flight *new_flight(Flights *flights, Delivery *delivery, size_t size)
{
    delivery->due = MIN(delivery->due, clock_wall()); /* The clock may have been set back. */
    Flight *flight = must(malloc(size));
    *flight = (Flight){
        .flights = flights,
        .arena = arena_over(flight->first_room, size - sizeof *flight),
        .delivery = delivery,
        .message = {.op = {.home = flights->loop, .resume = on_op},
                    .arena = &flight->arena,
                    .event = delivery_event(delivery)},
    };
    outcome_init(&flight->outcome, flights->options->settings, &flight->arena, delivery);
    timer_init(&flight->timer, flights->loop, on_timer);
    list_push(&flights->all, &flight->link);
    return flight;
}

void flight_attempt(Flights *flights, Delivery *delivery)
{
    prefetch(delivery->shared, delivery->shared->size);
    Flight *flight = new_flight(flights, delivery, SENDING_BYTES);
    if (!store_still_holds(flights->options->store, delivery) ||
        delivery->manual_retries == CANCEL_MARK)
        end_unsent(flight, FATE_WAITING, (Str){0});
    else if (delivery->lane == OPERATOR_LANE)
        send_to_operator(flight);
    else
        find_tenant(flight);
}

void flight_put_back(Flights *flights, Delivery *delivery)
{
    Flight *flight = new_flight(flights, delivery, sizeof(Flight));
    flight->is_returning = true;
    flights->returning++;
    record(flight);
}

void flights_abandon(Flights *flights)
{
    assert(flights->halted);
    for (Link *link = flights->all.first, *next; link; link = next) {
        next = link->next;
        free_flight(CONTAINER_OF(link, Flight, link));
    }
}
