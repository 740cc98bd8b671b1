/* A bare client of the RabbitMQ queue named in QUEUE, on the broker in AMQP_URL. It fills the queue
 * with events, or drains it, and prints how many messages were confirmed or acked each second. */
#include "options.h"
#include "request.h"

#include <err.h>
#include <event2/event.h>
#include <postern/amqp_async.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TIMEOUT_MS 60000
#define WINDOW 1000
#define PAYLOAD_SIZE 1024
#define POISON_PERIOD 10
#define ID_LENGTH 36 /* Of a UUID. */

typedef enum { FILL, DRAIN, DELETE } Action;

typedef struct {
    struct event_base *base;
    PosternAmqpAsync *client;
    const char *queue;
    uint64_t count, started, finished;
    uint64_t first_number, poison, as_delivered;
    Request request;
    char *event; /* The request's body. */
} Run;

static void check(const PosternAmqpError *error)
{
    if (error)
        errx(EXIT_FAILURE, "%s", error->message);
}

static void on_step(void *context, const PosternAmqpError *error)
{
    check(error);
    event_base_loopbreak(((Run *)context)->base);
}

static PosternAmqpThen step(Run *run)
{
    return (PosternAmqpThen){on_step, run, TIMEOUT_MS};
}

static void finish_one(Run *run)
{
    if (++run->finished == run->count)
        event_base_loopbreak(run->base);
}

/* The one byte that makes this event invalid or, by turns, gives it an unknown topic. Or NULL. */
static char *byte_to_spoil(const Run *run)
{
    if (!run->poison || run->started % POISON_PERIOD)
        return NULL;
    return run->started / POISON_PERIOD % 2 ? run->event : strstr(run->event, "order.paid");
}

static PosternAmqpField text_field(const char *name, const char *text)
{
    return (PosternAmqpField){name, POSTERN_AMQP_TEXT, .text = {text, strlen(text)}};
}

static void on_confirmed(void *context, const PosternAmqpError *error);

static void publish_next(Run *run)
{
    if (run->started == run->count)
        return;
    uint64_t number = run->first_number + run->started++;
    char id[ID_LENGTH + 1];
    snprintf(id, sizeof id, "%0*ju", run->as_delivered ? ID_LENGTH : 1, (uintmax_t)number);
    request_renew(&run->request, (Stamp){number, clock_now()});
    PosternAmqpMessage message = {
        .routing_key = run->queue,
        .body = run->event,
        .size = run->request.bytes + run->request.size - run->event,
    };
    PosternAmqpField headers[] = {text_field("event-id", id),
                                  text_field("timestamp", "2027-01-01T00:00:00Z"),
                                  text_field("topic", run->queue)};
    if (run->as_delivered) {
        message.content_type = "application/json";
        message.headers = (PosternAmqpTable){headers, sizeof headers / sizeof *headers};
    } else {
        message.message_id = id;
    }
    char *spoiled = byte_to_spoil(run);
    if (spoiled)
        ++*spoiled;
    postern_amqp_async_publish(run->client, &message,
                               (PosternAmqpThen){on_confirmed, run, TIMEOUT_MS});
    if (spoiled)
        --*spoiled;
}

static void on_confirmed(void *context, const PosternAmqpError *error)
{
    check(error);
    finish_one(context);
    publish_next(context);
}

static void on_consuming(void *context, const PosternAmqpError *error)
{
    (void)context;
    check(error);
}

static void on_delivery(void *context, const PosternAmqpDelivery *delivery)
{
    PosternAmqpError error;
    check(postern_amqp_async_settle(delivery, POSTERN_AMQP_ACK, &error) ? NULL : &error);
    finish_one(context);
}

static double messages_per_second(Run *run, Action action)
{
    Nanos start = clock_now();
    if (action == DRAIN)
        postern_amqp_async_consume(run->client, run->queue, WINDOW, on_delivery,
                                   (PosternAmqpThen){on_consuming, run, TIMEOUT_MS});
    for (int i = 0; action == FILL && i < WINDOW; i++)
        publish_next(run);
    event_base_dispatch(run->base);
    return (double)run->count / clock_seconds(clock_now() - start);
}

static double perform(Run *run, Action action)
{
    PosternAmqpQueue queue = {.name = run->queue, .type = "classic"};
    if (action == DELETE)
        postern_amqp_async_delete_queue(run->client, run->queue, step(run));
    else
        postern_amqp_async_declare_queue(run->client, &queue, step(run));
    event_base_dispatch(run->base);
    double rate = run->count ? messages_per_second(run, action) : 0;
    postern_amqp_async_close(run->client, step(run));
    event_base_dispatch(run->base);
    return rate;
}

int main(int argc, char **argv)
{
    Run run = {.queue = getenv("QUEUE")};
    RequestShape shape = {.api_key = "", .payload_size = PAYLOAD_SIZE, .tenants = 1};
    uint64_t action = FILL;
    const Option options[] = {
        {"--action", &action, FILL, DELETE, "fill, drain or delete"},
        {"--count", &run.count, 0, STAMP_MAX_NUMBER / 2, "messages"},
        {"--first-number", &run.first_number, 0, STAMP_MAX_NUMBER / 2, "of the first event"},
        {"--tenants", &shape.tenants, 1, REQUEST_MAX_TENANTS, "that the events are spread over"},
        {"--poison", &run.poison, 0, 1, "whether every tenth message is one that must fail"},
        {"--as-delivered", &run.as_delivered, 0, 1, "whether they have a delivery's headers"},
        {0},
    };
    options_parse(options, argc, argv);

    run.base = event_base_new();
    run.request = request_new(shape);
    run.event = strchr(run.request.bytes, '{');
    PosternAmqpError error;
    run.client =
        postern_amqp_async_new(run.base, &(PosternAmqpOptions){.url = getenv("AMQP_URL")}, &error);
    check(run.client ? NULL : &error);
    printf("%f\n", perform(&run, (Action)action));
    postern_amqp_async_free(run.client);
    request_free(&run.request);
    event_base_free(run.base);
    return EXIT_SUCCESS;
}
