#include "sources/arrival.h"

#include "base/encoding.h"
#include "base/json_writer.h"
#include "telemetry/meter.h"
#include "telemetry/record.h"

/* While the store is well. After that many, it is this message that it will not take. */
#define MAX_REFUSALS 8
#define FAILURE_LINES_PER_SECOND 20

typedef struct {
    Link link;
    Arrivals *arrivals;
    QueueMessage *message;
    Arena arena;
    Arena attempt; /* For one try at publishing. */
    Str digest;    /* Empty until it is needed. */
    PublishRequest request;
    PublishResult result;
    Case item; /* Its Op serves for every step. */
    Timer rest;
    void (*after_rest)(Timer *);
    int refusals;
} Arrival;

static void finish(Arrival *arrival, Verdict verdict)
{
    static const Str verdict_names[] = {
        [VERDICT_ACK] = STR_INIT("ack"),
        [VERDICT_REDELIVER] = STR_INIT("redeliver"),
        [VERDICT_REJECT] = STR_INIT("reject"),
        [VERDICT_RELEASE] = STR_INIT("release"),
    };
    Arrivals *arrivals = arrival->arrivals;
    meter_count(METRIC_QUEUE_MESSAGES, LABELS(verdict_names[verdict.kind]));
    meter_add(METRIC_QUEUE_MESSAGES_IN_HAND, NO_LABELS, -1);
    arrivals->source->settle(arrivals->source, arrival->message, verdict);
    list_remove(&arrivals->all, &arrival->link);
    timer_stop(&arrival->rest);
    arena_release(&arrival->attempt);
    arena_release(&arrival->arena);
    free(arrival);
    if (arrivals->all.count == 0)
        arrivals->on_none_left(arrivals);
}

/* A producer may reuse a message id, so the body counts too. */
static Str digest_of(Arrival *arrival)
{
    const QueueMessage *message = arrival->message;
    Arena *arena = &arrival->arena;
    if (!arrival->digest.len) {
        Str id_length = decimal_encode(arena, (int64_t)message->id.len), gap = STR("\0");
        Str parts[] = {
            arrival->arrivals->source->name, gap, id_length, gap, message->id, message->body};
        arrival->digest = sha256(arena, parts, COUNT_OF(parts));
    }
    return arrival->digest;
}

/* Waiting for the store. */

static bool is_singled_out(Arrival *arrival)
{
    bool store_is_well = store_takes_events(arrival->arrivals->publisher->store);
    arrival->refusals = store_is_well ? arrival->refusals + 1 : 0;
    return arrival->refusals >= MAX_REFUSALS;
}

static void on_rested(Timer *timer)
{
    Arrival *arrival = CONTAINER_OF(timer, Arrival, rest);
    if (arrival->arrivals->is_stopping)
        finish(arrival, (Verdict){.kind = VERDICT_RELEASE});
    else if (store_takes_events(arrival->arrivals->publisher->store))
        arrival->after_rest(timer);
    else /* It finds out by itself when it is back. */
        timer_start(timer, STORE_RETRY_DELAY);
}

static void rest(Arrival *arrival, void (*then)(Timer *))
{
    arrival->after_rest = then;
    timer_start(&arrival->rest, arrival->arrivals->is_stopping ? 0 : STORE_RETRY_DELAY);
}

/* With the clerk. */

static void log_verdict(Arrival *arrival)
{
    const Case *item = &arrival->item;
    if (item->fault == FAULT_NONE ||
        !log_throttle_allows(&arrival->arrivals->failure_log, FAILURE_LINES_PER_SECOND))
        return;
    log_warn(item->letter.is_final ? "gave up on a message, and kept it as a dead letter"
                                   : "a message failed, and will be redelivered",
             LOG_STR("message_id", item->letter.message_id), LOG_STR("reason", item->letter.reason),
             LOG_STR("error", item->letter.error), LOG_INT("failures", item->failures));
}

static void submit_case(Timer *timer)
{
    Arrival *arrival = CONTAINER_OF(timer, Arrival, rest);
    arrival->item.goes_alone = arrival->refusals > 0;
    clerk_submit(arrival->arrivals->clerk, &arrival->item);
}

/* A message with no letter stays in hand, since the broker's own limit could drop one that went
 * back. But an oversized one may never fit in the store, and would keep all others out. */
static bool may_go_without_letter(Fault fault)
{
    return fault == FAULT_NONE || fault == FAULT_TOO_LARGE;
}

static void on_case_back(Op *op)
{
    Arrival *arrival = CONTAINER_OF(op, Arrival, item.op);
    const Case *item = &arrival->item;
    if (item->is_closed) {
        if (item->fault != FAULT_NONE && item->letter.is_final)
            meter_count(METRIC_DEAD_LETTERS, LABELS(item->letter.reason));
        log_verdict(arrival);
        finish(arrival, item->verdict);
    } else if (is_singled_out(arrival) && may_go_without_letter(item->fault)) {
        Policy policy = {.settings = &arrival->arrivals->publisher->settings->queue};
        Fault fault = item->fault == FAULT_NONE ? FAULT_NONE : FAULT_NOT_STORED;
        finish(arrival, policy_verdict(policy, fault, UNCOUNTED));
    } else {
        rest(arrival, submit_case);
    }
}

static void write_letter(Arrival *arrival, const Error *error, DeadLetter *letter)
{
    const Source *source = arrival->arrivals->source;
    const QueueMessage *message = arrival->message;
    const IdSettings *ids = &arrival->arrivals->publisher->settings->idgen;
    Arena *arena = &arrival->arena;
    letter->id = id_generate(arena, ID_UUIDV7, STR(""));
    letter->created_at = letter->updated_at = clock_wall();
    letter->source = utf8_repair(arena, source->name);
    letter->reason = fault_code(arrival->item.fault);
    letter->error = utf8_repair(arena, error_line(arena, error));
    letter->message_id = utf8_repair(arena, message->id);
    letter->event_id = arrival->request.default_id.len
                           ? arrival->request.default_id
                           : id_generate(arena, ids->type, ids->event_prefix);
    letter->attributes = json_from_strmap(arena, source->attributes(message, arena));
    letter->body = message->body;
}

static void open_case(Arrival *arrival, Fault fault)
{
    Case *item = &arrival->item;
    item->op.resume = on_case_back;
    item->fault = fault;
    item->is_new = arrival->message->is_first;
    item->letter.key = hex_encode(&arrival->arena, digest_of(arrival));
    if (fault != FAULT_NONE)
        write_letter(arrival, arrival->result.error, &item->letter);
    arrival->refusals = 0;
    submit_case(&arrival->rest);
}

/* Publishing. */

static Fault fault_of(const PublishResult *result)
{
    if (!result->error)
        return FAULT_NONE;
    if (result->error->kind == ERR_UNAVAILABLE)
        return FAULT_NOT_STORED;
    if (result->error->kind == ERR_TOO_LARGE)
        return FAULT_TOO_LARGE;
    if (result->error->kind == ERR_TOO_MANY)
        return FAULT_BACKLOG_FULL;
    return result->has_unlisted_topic ? FAULT_FAILED : FAULT_INVALID;
}

static void try_publishing(Timer *timer)
{
    Arrival *arrival = CONTAINER_OF(timer, Arrival, rest);
    arena_release(&arrival->attempt);
    publish(arrival->arrivals->publisher, &arrival->attempt, &arrival->request, 1, &arrival->result,
            &arrival->item.op);
}

static void on_published(Op *op)
{
    Arrival *arrival = CONTAINER_OF(op, Arrival, item.op);
    Fault fault = fault_of(&arrival->result);
    if (fault == FAULT_NONE && arrival->message->is_first) {
        finish(arrival, (Verdict){.kind = VERDICT_ACK});
    } else if (fault != FAULT_NOT_STORED || is_singled_out(arrival)) {
        open_case(arrival, fault);
    } else {
        /* The commit may have gone through. Under the same id, the next try would find that out. */
        if (!arrival->request.default_id.len)
            arrival->request.default_id = arena_copy(&arrival->arena, arrival->result.id);
        rest(arrival, try_publishing);
    }
}

/* Azure's and Google's client libraries have names of their own for it. */
static TraceContext trace_of(StrMap attributes)
{
    static const Str names[] = {STR_INIT("traceparent"), STR_INIT("Diagnostic-Id"),
                                STR_INIT("googclient_traceparent")};
    TraceContext found = {0};
    for (size_t i = 0; i < COUNT_OF(names) && !found.span_id; i++)
        found = trace_parse(strmap_get(attributes, names[i]));
    return found;
}

void arrival_start(Arrivals *arrivals, QueueMessage *message)
{
    Arrival *arrival = NEW(Arrival);
    arrival->arrivals = arrivals;
    arrival->message = message;
    arrival->request.json = message->body;
    arrival->item.op = (Op){.home = arrivals->loop, .resume = on_published};
    timer_init(&arrival->rest, arrivals->loop, on_rested);
    list_push(&arrivals->all, &arrival->link);
    meter_add(METRIC_QUEUE_MESSAGES_IN_HAND, NO_LABELS, 1);
    if (tracing_is_on())
        arrival->request.parent_span =
            trace_of(arrivals->source->attributes(message, &arrival->arena));

    const IdSettings *ids = &arrivals->publisher->settings->idgen;
    if (message->id.len)
        arrival->request.default_id =
            id_derive(&arrival->arena, ids->type, ids->event_prefix, digest_of(arrival));
    try_publishing(&arrival->rest);
}
