/* The RabbitMQ source.
 *
 * A message that waits for its redelivery is held: kept unacknowledged, and requeued when its time
 * is up. Once holds come to half the prefetch, further ones are parked or, failing that, held too.
 *
 * Holds use up their channel's prefetch, and the broker walks past each of them for every later ack
 * there: 500 make it several times slower. So when they crowd a channel, we move to a new one. */
#include "brokers/rabbitmq/attributes.h"
#include "brokers/rabbitmq/client.h"
#include "brokers/rabbitmq/parking.h"
#include "sources/source.h"

#define CONNECT_TIMEOUT_MS 10000
#define MIN_PREFETCH 2 /* One to hold, and one to get by it. */
#define CROWD 32
#define MAX_HOLDS 100000
#define FLUSH_STEP (SOURCE_FLUSH_TIME / 2) /* For parking to end, and then for closing. */

typedef struct {
    Source source;
    SourceHost *host;
    Arena arena;
    RabbitClient client;
    PosternAmqpConsumer *consumer; /* NULL once stopped. */
    Parking *parking;
    size_t prefetch;

    List waiting; /* For the host to have room. */
    Timer pass_on;
    size_t with_host, being_parked;
    List holds;
    uint64_t channel, oldest_channel; /* Counted from the start. Older ones have been lost. */
    size_t crowding;                  /* Holds on the current one. */

    Op *flushed;
    Timer stop_parking;
} RabbitSource;

typedef struct {
    QueueMessage message;
    RabbitSource *source;
    const PosternAmqpDelivery *delivery;
    uint64_t channel; /* The source's, when it arrived. */
    Link link;
    Timer hold;
    PosternAmqpVerdict after_hold;
    ParkRequest park;
} Received;

static void answer(Received *received, PosternAmqpVerdict verdict)
{
    /* If this fails the channel has gone, and the broker has requeued the message by itself. */
    postern_amqp_async_settle(received->delivery, verdict, NULL);
    free(received);
}

static void release_waiting(RabbitSource *source)
{
    for (Received *received; (received = LIST_POP(&source->waiting, Received, link));)
        answer(received, POSTERN_AMQP_RELEASE);
}

static void note_new_channel(RabbitSource *source)
{
    source->channel++;
    source->crowding = 0;
}

/* Not while messages wait for the host: more would only pile up behind them. */
static void make_room(RabbitSource *source)
{
    if (source->crowding <= MIN(source->prefetch / 2, CROWD) || source->waiting.count ||
        !source->consumer || source->holds.count >= MAX_HOLDS)
        return;
    PosternAmqpConsumer *renewed = postern_amqp_async_renew(source->consumer);
    if (!renewed)
        return;
    source->consumer = renewed;
    note_new_channel(source);
}

static void end_hold(Received *received)
{
    RabbitSource *source = received->source;
    timer_stop(&received->hold);
    source->crowding -= received->channel == source->channel;
    answer(received, received->after_hold);
    make_room(source);
}

static void on_hold_over(Timer *timer)
{
    Received *received = CONTAINER_OF(timer, Received, hold);
    list_remove(&received->source->holds, &received->link);
    end_hold(received);
}

static void hold(Received *received, Micros time, PosternAmqpVerdict verdict)
{
    RabbitSource *source = received->source;
    if (time == 0 || source->flushed) {
        answer(received, verdict);
        return;
    }
    postern_amqp_async_empty(received->delivery);
    received->after_hold = verdict;
    timer_init(&received->hold, source->host->outbound->loop, on_hold_over);
    timer_start(&received->hold, time);
    list_push(&source->holds, &received->link);
    source->crowding += received->channel == source->channel;
    make_room(source);
}

static void on_closed(void *context, const PosternAmqpError *error)
{
    (void)error; /* What the broker has not heard of, it will deliver again. */
    op_complete(((RabbitSource *)context)->flushed);
}

static void close_if_flushed(RabbitSource *source)
{
    if (!source->flushed || source->being_parked)
        return;
    timer_stop(&source->stop_parking);
    postern_amqp_async_close(source->client.amqp,
                             (PosternAmqpThen){on_closed, source, FLUSH_STEP / MILLIS(1)});
}

static void on_parked(ParkRequest *request)
{
    Received *received = CONTAINER_OF(request, Received, park);
    RabbitSource *source = received->source;
    source->being_parked--;
    if (request->is_parked)
        hold(received, request->safe_in, POSTERN_AMQP_ACK);
    else
        hold(received, request->delay, POSTERN_AMQP_REQUEUE);
    close_if_flushed(source);
}

/* The copy of one with a defect would lack the properties that could not be read. That of one
 * which a quorum queue has begun to count would start again, and might never reach its limit. */
static bool may_be_parked(const PosternAmqpDelivery *delivery)
{
    return !delivery->defect && !(delivery->redelivered &&
                                  postern_amqp_find(delivery->message.headers, "x-delivery-count"));
}

static void redeliver(RabbitSource *source, Received *received, Micros delay)
{
    const PosternAmqpDelivery *delivery = received->delivery;
    if (received->channel < source->oldest_channel)
        delay = 0; /* The broker has taken it back already, and a parked copy would make two. */
    received->park = (ParkRequest){.message = &delivery->message, delay, on_parked};
    bool should_park =
        delay > 0 && source->holds.count >= source->prefetch / 2 && may_be_parked(delivery);
    if (should_park && parking_submit(source->parking, &received->park))
        source->being_parked++;
    else
        hold(received, delay, POSTERN_AMQP_REQUEUE);
}

static void settle(Source *base, QueueMessage *message, Verdict verdict)
{
    RabbitSource *source = CONTAINER_OF(base, RabbitSource, source);
    Received *received = CONTAINER_OF(message, Received, message);
    source->with_host--;
    switch (verdict.kind) {
    case VERDICT_ACK:
        answer(received, POSTERN_AMQP_ACK);
        break;
    case VERDICT_REDELIVER:
        redeliver(source, received, verdict.delay);
        break;
    case VERDICT_REJECT:
        answer(received, POSTERN_AMQP_REJECT);
        break;
    case VERDICT_RELEASE:
        answer(received, POSTERN_AMQP_RELEASE);
        break;
    }
    if (source->waiting.count && !timer_is_running(&source->pass_on))
        timer_start(&source->pass_on, 0);
}

/* The prefetch nearly keeps to the host's limit, but starts afresh with each connection. */
static void pass_on(Timer *timer)
{
    RabbitSource *source = CONTAINER_OF(timer, RabbitSource, pass_on);
    while (source->waiting.count && source->with_host < source->host->max_messages) {
        source->with_host++;
        source->host->receive(source->host, &LIST_POP(&source->waiting, Received, link)->message);
    }
    make_room(source);
}

static bool is_first(const PosternAmqpDelivery *delivery)
{
    return !delivery->redelivered && !parking_has_held(&delivery->message) &&
           !postern_amqp_find(delivery->message.headers, "x-death");
}

static void on_delivery(void *context, const PosternAmqpDelivery *delivery)
{
    RabbitSource *source = context;
    Received *received = NEW(Received);
    received->message = (QueueMessage){
        .body = {delivery->message.body, delivery->message.size},
        .id = str_from(delivery->message.message_id),
        .is_first = is_first(delivery),
    };
    received->source = source;
    received->delivery = delivery;
    received->channel = source->channel;
    list_push(&source->waiting, &received->link);
    pass_on(&source->pass_on);
}

static void on_health(void *context, const PosternAmqpError *problem)
{
    RabbitSource *source = context;
    if (problem && problem->status != POSTERN_AMQP_BLOCKED) { /* The channel has gone. */
        release_waiting(source);
        parking_forget_binding(source->parking);
        note_new_channel(source);
        source->oldest_channel = source->channel;
    }
    source->host->report(source->host, problem ? problem->message : NULL);
}

static StrMap attributes(const QueueMessage *message, Arena *arena)
{
    return rabbit_attributes(arena, &CONTAINER_OF(message, Received, message)->delivery->message);
}

static void stop(Source *base)
{
    RabbitSource *source = CONTAINER_OF(base, RabbitSource, source);
    postern_amqp_async_watch(source->client.amqp, NULL, NULL);
    postern_amqp_async_cancel(source->consumer);
    source->consumer = NULL;
    timer_stop(&source->pass_on);
    release_waiting(source);
}

static void stop_parking(Timer *timer)
{
    parking_disconnect(CONTAINER_OF(timer, RabbitSource, stop_parking)->parking);
}

static void flush(Source *base, Op *done)
{
    RabbitSource *source = CONTAINER_OF(base, RabbitSource, source);
    source->flushed = done;
    for (Received *received; (received = LIST_POP(&source->holds, Received, link));)
        end_hold(received);
    timer_start(&source->stop_parking, FLUSH_STEP);
    close_if_flushed(source);
}

static void close_source(Source *base)
{
    RabbitSource *source = CONTAINER_OF(base, RabbitSource, source);
    parking_free(source->parking);
    rabbit_client_close(&source->client);
    arena_release(&source->arena);
    free(source);
}

static bool start_consuming(RabbitSource *source, const char *url, const char *queue, Error *err)
{
    PosternAmqpOptions options = {
        .url = url,
        .name = "postern",
        .connect_timeout_ms = CONNECT_TIMEOUT_MS,
        .max_unsettled_bytes = source->host->max_bytes,
    };
    if (!rabbit_client_open(&source->client, source->host->outbound, options, err))
        return fail_within(err, "PUBLISH_RABBITMQ_SERVER_URL");
    source->consumer = postern_amqp_async_consume(
        source->client.amqp, queue, (int)source->prefetch, on_delivery,
        (PosternAmqpThen){.context = source, .timeout_ms = CONNECT_TIMEOUT_MS});
    postern_amqp_async_watch(source->client.amqp, on_health, source);
    return true;
}

bool rabbitmq_source_open(SourceHost *host, Source **out, Error *err)
{
    const RabbitMqSettings *settings = &host->settings->rabbitmq;
    RabbitSource *source = NEW(RabbitSource);
    Arena *arena = &source->arena;
    const char *url = arena_copy(arena, settings->server_url).ptr;
    const char *queue = arena_copy(arena, settings->queue).ptr;
    source->source = (Source){
        .name = ARENA_CONCAT(arena, STR("rabbitmq:"), settings->queue),
        .can_reject = true,
        .attributes = attributes,
        .settle = settle,
        .stop = stop,
        .flush = flush,
        .close = close_source,
    };
    source->host = host;
    source->prefetch = CLAMP(host->max_messages, MIN_PREFETCH, UINT16_MAX);
    source->parking = parking_new(host->outbound, url, queue);
    timer_init(&source->pass_on, host->outbound->loop, pass_on);
    timer_init(&source->stop_parking, host->outbound->loop, stop_parking);
    if (!start_consuming(source, url, queue, err)) {
        close_source(&source->source);
        return false;
    }
    *out = &source->source;
    return true;
}
