#include "brokers/google/acks.h"

#include "base/backoff.h"
#include "base/json_writer.h"
#include "base/log.h"

#define MAX_IDS 1000
#define MAX_ID_BYTES_IN_CALL KIB(400) /* Pub/Sub takes 512 KiB, with the JSON around them. */
#define MAX_CALLS 8
#define MAX_REPLY_BYTES MIB(1) /* A refusal can list every id. */
#define CALL_TIMEOUT SECONDS(10)
#define RENEWAL_TIMEOUT SECONDS(4)
#define RETRY_PERIOD SECONDS(60)

typedef enum { ACKNOWLEDGE, REDELIVER, RENEW } Purpose;

/* The ids for one call. */
typedef struct {
    Link link;
    Acks *acks;
    Purpose purpose;
    int64_t seconds; /* The new deadline, unless it acknowledges. */
    Micros give_up_at;
    Arena arena, call_arena;
    Str *ids;
    size_t count, bytes;
    PubSubCall call;
} Request;

struct Acks {
    PubSub *subscription;
    void (*on_progress)(void *arg);
    void *arg;
    List waiting, sent; /* Of Request. */
    size_t backlog, renewals;
    Timer next_send;
    int failures;
    LogThrottle failure_log;
};

static void free_request(Request *request)
{
    request->acks->backlog -= request->count;
    request->acks->renewals -= request->purpose == RENEW;
    arena_release(&request->arena);
    arena_release(&request->call_arena);
    free(request);
}

static void send_soon(Acks *acks)
{
    if (acks->waiting.count && !timer_is_running(&acks->next_send))
        timer_start(&acks->next_send, 0);
}

static void on_answer(PubSubCall *call)
{
    Request *request = CONTAINER_OF(call, Request, call);
    Acks *acks = request->acks;
    list_remove(&acks->sent, &request->link);
    if (request->purpose != RENEW && google_failure_is_passing(&call->failure) &&
        clock_monotonic() < request->give_up_at) {
        arena_release(&request->call_arena);
        list_push(&acks->waiting, &request->link);
        timer_start(&acks->next_send, backoff_next(&acks->failures));
        return;
    }
    if (call->reply)
        acks->failures = 0;
    else if (log_throttle_allows(&acks->failure_log, 1))
        log_warn("Pub/Sub may deliver some messages again", LOG_TEXT("call", call->verb),
                 LOG_INT("count", (int64_t)request->count), LOG_STR("cause", call->failure.cause));
    free_request(request);
    send_soon(acks);
    acks->on_progress(acks->arg);
}

static void send_request(Request *request)
{
    JsonOut body = json_new_object(&request->call_arena);
    json_add_strlist(body, "ackIds", (StrList){request->ids, request->count});
    if (request->purpose != ACKNOWLEDGE)
        json_add_int(body, "ackDeadlineSeconds", request->seconds);
    request->call = (PubSubCall){
        .arena = &request->call_arena,
        .verb = request->purpose == ACKNOWLEDGE ? "acknowledge" : "modifyAckDeadline",
        .body = json_write(body),
        .deadline =
            clock_monotonic() + (request->purpose == RENEW ? RENEWAL_TIMEOUT : CALL_TIMEOUT),
        .max_reply_bytes = MAX_REPLY_BYTES,
        .done = on_answer,
    };
    list_push(&request->acks->sent, &request->link);
    pubsub_call(request->acks->subscription, &request->call);
}

static bool may_send(const Acks *acks, const Request *request)
{
    if (request->purpose == RENEW)
        return true;
    /* The last deadline to arrive wins, so a redelivery must not overtake a renewal. */
    return acks->sent.count < MAX_CALLS && (request->purpose == ACKNOWLEDGE || !acks->renewals);
}

static void send_waiting(Timer *timer)
{
    Acks *acks = CONTAINER_OF(timer, Acks, next_send);
    List waiting = list_take(&acks->waiting);
    for (Request *request; (request = LIST_POP(&waiting, Request, link));) {
        if (may_send(acks, request))
            send_request(request);
        else
            list_push(&acks->waiting, &request->link);
    }
}

static Request *request_with_room(Acks *acks, Purpose purpose, int64_t seconds, size_t bytes)
{
    LIST_EACH(request, &acks->waiting, Request, link)
        if (request->purpose == purpose && request->seconds == seconds &&
            request->count < MAX_IDS && request->bytes + bytes <= MAX_ID_BYTES_IN_CALL)
            return request;

    Request *request = NEW(Request);
    request->acks = acks;
    request->purpose = purpose;
    request->seconds = seconds;
    request->give_up_at = clock_monotonic() + RETRY_PERIOD;
    acks->renewals += purpose == RENEW;
    list_push(&acks->waiting, &request->link);
    return request;
}

static void add(Acks *acks, Str ack_id, Purpose purpose, Micros delay)
{
    Request *request = request_with_room(acks, purpose, howmany(delay, SECONDS(1)), ack_id.len);
    Str copy = arena_copy(&request->arena, ack_id);
    ARENA_APPEND(&request->arena, request->ids, request->count, copy);
    request->bytes += ack_id.len;
    acks->backlog++;
    send_soon(acks);
}

void acks_acknowledge(Acks *acks, Str ack_id)
{
    add(acks, ack_id, ACKNOWLEDGE, 0);
}

void acks_redeliver(Acks *acks, Str ack_id, Micros delay)
{
    add(acks, ack_id, REDELIVER, delay);
}

void acks_renew(Acks *acks, Str ack_id)
{
    add(acks, ack_id, RENEW, ACKS_LEASE);
    timer_start(&acks->next_send, 0); /* It cannot wait for the end of a backoff. */
}

size_t acks_backlog(const Acks *acks)
{
    return acks->backlog;
}

Acks *acks_new(Loop *loop, PubSub *subscription, void (*on_progress)(void *arg), void *arg)
{
    Acks *acks = NEW(Acks);
    acks->subscription = subscription;
    acks->on_progress = on_progress;
    acks->arg = arg;
    timer_init(&acks->next_send, loop, send_waiting);
    return acks;
}

void acks_free(Acks *acks)
{
    timer_stop(&acks->next_send);
    for (Request *request; (request = LIST_POP(&acks->waiting, Request, link));)
        free_request(request);
    for (Request *request; (request = LIST_POP(&acks->sent, Request, link));)
        free_request(request);
    free(acks);
}
