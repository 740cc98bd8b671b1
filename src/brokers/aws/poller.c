#include "brokers/aws/poller.h"

#include "base/backoff.h"
#include "base/json_writer.h"

#define MAX_POLLS 32
#define LONG_POLL_SECONDS 20 /* SQS's longest. */
#define CALL_TIMEOUT SECONDS(15)
#define MAX_REPLY_BYTES MIB(64) /* Ten of 1 MiB, were every byte escaped. */
#define SHORTEST_EMPTY_POLL SECONDS(1)

/* The lease is the queue's own visibility timeout, within these bounds. It is renewed, so a longer
 * one would only delay the messages of a server that has crashed. */
#define USUAL_LEASE_SECONDS 30
#define SHORTEST_LEASE_SECONDS 2
#define LONGEST_LEASE_SECONDS 60

typedef struct PollerCall {
    Link link;
    Arena arena;
    Poller *poller;
    size_t asked;
    Micros started_at;
    void (*on_success)(Poller *poller, const struct PollerCall *call);
    AwsCall aws;
} PollerCall;

static void free_call(PollerCall *call)
{
    arena_release(&call->arena);
    free(call);
}

static void back_off(Poller *poller, Str problem)
{
    poller->is_proven = false;
    poller->wanted_polls = 1;
    if (!timer_is_running(&poller->pause))
        timer_start(&poller->pause, backoff_next(&poller->failures));
    poller->on_failure(poller, problem.ptr);
}

static void learn_lease(Poller *poller, const PollerCall *call)
{
    Json *attributes = yyjson_obj_get(call->aws.reply, "Attributes");
    int64_t seconds;
    if (!str_to_int(json_str(yyjson_obj_get(attributes, "VisibilityTimeout")), &seconds))
        seconds = USUAL_LEASE_SECONDS;
    poller->lease = SECONDS(CLAMP(seconds, SHORTEST_LEASE_SECONDS, LONGEST_LEASE_SECONDS));
}

static void on_reply(AwsCall *aws)
{
    PollerCall *call = CONTAINER_OF(aws, PollerCall, aws);
    Poller *poller = call->poller;
    list_remove(&poller->calls, &call->link);
    poller->asked -= call->asked;
    /* Permission to read the queue's attributes is optional. */
    bool is_excused = call->on_success == learn_lease && aws->failure.fault == AWS_REFUSED;
    if (!aws->failure.fault || is_excused)
        call->on_success(poller, call);
    else
        back_off(poller, aws->failure.cause);
    free_call(call);
    poller_wake(poller);
}

static PollerCall *new_call(Poller *poller, const char *action,
                            void (*on_success)(Poller *poller, const PollerCall *call))
{
    PollerCall *call = NEW(PollerCall);
    call->poller = poller;
    call->started_at = clock_monotonic();
    call->on_success = on_success;
    call->aws = (AwsCall){
        .done = on_reply, .arena = &call->arena, .action = action, .timeout = CALL_TIMEOUT};
    list_push(&poller->calls, &call->link);
    return call;
}

static void send_call(PollerCall *call, JsonOut request)
{
    call->aws.body = json_write(request);
    aws_call(call->poller->client, &call->aws);
}

static void learn_url(Poller *poller, const PollerCall *call)
{
    Str url = json_str(yyjson_obj_get(call->aws.reply, "QueueUrl"));
    if (url.len)
        poller->queue_url = arena_copy(&poller->arena, url);
    else
        back_off(poller, aws_failure_of_nonsense(call->aws.arena, &call->aws.asked).cause);
}

static void ask_for_url(Poller *poller)
{
    PollerCall *call = new_call(poller, "GetQueueUrl", learn_url);
    JsonOut request = json_new_object(&call->arena);
    json_add_str(request, "QueueName", poller->queue);
    send_call(call, request);
}

static void ask_for_lease(Poller *poller)
{
    PollerCall *call = new_call(poller, "GetQueueAttributes", learn_lease);
    JsonOut request = json_new_object(&call->arena);
    json_add_str(request, "QueueUrl", poller->queue_url);
    json_add_raw(request, "AttributeNames", STR("[\"VisibilityTimeout\"]"));
    send_call(call, request);
}

static void take_messages(Poller *poller, const PollerCall *call)
{
    Json *messages = yyjson_obj_get(call->aws.reply, "Messages");
    size_t count = yyjson_arr_size(messages);
    poller->was_full = count >= call->asked;
    if (poller->was_full)
        poller->wanted_polls = MIN(poller->wanted_polls + 1, MAX_POLLS);
    if (count == 0)
        poller->wanted_polls = 1;
    else
        poller->last_reply_bytes = call->aws.http.response.body.len;

    /* A server that does not hold a long poll must not be asked in a hot loop. */
    Micros took = clock_monotonic() - call->started_at;
    if (count == 0 && poller->is_proven && took < SHORTEST_EMPTY_POLL)
        timer_start(&poller->pause, SHORTEST_EMPTY_POLL - took);
    poller->is_proven = true;
    poller->failures = 0;
    poller->on_messages(poller, messages);
}

static void ask_for_messages(Poller *poller, size_t count)
{
    /* The first returns at once, so that health is known without waiting for a message. */
    int wait_seconds = poller->is_proven ? LONG_POLL_SECONDS : 0;
    PollerCall *call = new_call(poller, "ReceiveMessage", take_messages);
    call->asked = count;
    call->aws.timeout += SECONDS(wait_seconds);
    call->aws.max_reply_bytes = MAX_REPLY_BYTES;
    poller->asked += count;

    JsonOut request = json_new_object(&call->arena);
    json_add_str(request, "QueueUrl", poller->queue_url);
    json_add_int(request, "MaxNumberOfMessages", (int64_t)count);
    json_add_int(request, "WaitTimeSeconds", wait_seconds);
    json_add_int(request, "VisibilityTimeout", poller->lease / SECONDS(1));
    json_add_raw(request, "MessageAttributeNames", STR("[\"All\"]"));
    json_add_raw(request, "MessageSystemAttributeNames",
                 STR("[\"ApproximateReceiveCount\",\"MessageGroupId\"]"));
    send_call(call, request);
}

/* SQS charges by the call, so only the first poll may ask for less than a full batch. */
static void start_polls(Poller *poller)
{
    while (poller->calls.count < poller->wanted_polls) {
        size_t room =
            poller->room(poller, poller->asked, poller->calls.count * poller->last_reply_bytes);
        if (room < (poller->calls.count ? SQS_MAX_BATCH : 1))
            return;
        ask_for_messages(poller, MIN(room, SQS_MAX_BATCH));
    }
}

void poller_wake(Poller *poller)
{
    if (poller->is_stopped || timer_is_running(&poller->pause))
        return;
    if (poller->lease)
        start_polls(poller);
    else if (poller->calls.count == 0)
        (poller->queue_url.len ? ask_for_lease : ask_for_url)(poller);
}

static void end_pause(Timer *timer)
{
    poller_wake(CONTAINER_OF(timer, Poller, pause));
}

void poller_start(Poller *poller, Loop *loop)
{
    if (url_server(poller->queue).len)
        poller->queue_url = poller->queue;
    poller->wanted_polls = 1;
    timer_init(&poller->pause, loop, end_pause);
    timer_start(&poller->pause, 0);
}

void poller_stop(Poller *poller)
{
    poller->is_stopped = true;
}

bool poller_expects_messages(const Poller *poller)
{
    return poller->calls.count > 0 && poller->is_proven && poller->was_full;
}

void poller_close(Poller *poller)
{
    timer_stop(&poller->pause);
    for (PollerCall *call; (call = LIST_POP(&poller->calls, PollerCall, link));)
        free_call(call);
    arena_release(&poller->arena);
}
