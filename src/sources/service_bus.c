/* service_bus.c: the publish queue as a subscription to an Azure Service Bus topic.
 * The service cannot delay a redelivery, so a failed message is held here, locked, and then
 * abandoned. Held messages take none of the intake's room. */
#include "brokers/azure/consumer.h"
#include "sources/source.h"

#define MAX_HELD 4096
#define MAX_HELD_BYTES MIB(32)
#define FIRST_SIZE_GUESS KIB(256) /* The most that the Standard tier takes. */

typedef struct {
    Source source;
    SourceHost *host;
    Arena arena;
    BusAddress address;
    BusConsumer *consumer;
    size_t in_hand, bytes_in_hand;
    size_t size_guess; /* The largest of the recent messages, roughly. */
    List held;
    size_t bytes_held;
    Flush flush;
} ServiceBus;

/* It lives in its delivery's arena. */
typedef struct {
    QueueMessage message;
    BusDelivery *delivery;
    ServiceBus *bus;
    Link held_link;
    Timer hold;
} Received;

/* Credit is counted in messages, whose sizes are not known until they come. */
static void offer_room(ServiceBus *bus)
{
    const SourceHost *host = bus->host;
    size_t room = 0;
    if (bus->in_hand < host->max_messages && bus->bytes_in_hand < host->max_bytes)
        room = MIN(host->max_messages - bus->in_hand,
                   1 + (host->max_bytes - bus->bytes_in_hand) / bus->size_guess);
    bus_consumer_set_room(bus->consumer, room);
}

static void on_received(void *owner, BusDelivery *delivery)
{
    ServiceBus *bus = owner;
    Received *received = ARENA_NEW(&delivery->arena, Received);
    received->bus = bus;
    received->delivery = delivery;
    received->message = (QueueMessage){
        .body = delivery->message.body,
        .id = bus_message_identity(&delivery->arena, &delivery->message),
        .is_first = bus_message_earlier_deliveries(&delivery->message) == 0,
    };
    bus->in_hand++;
    bus->bytes_in_hand += delivery->size;
    bus->size_guess = MAX(bus->size_guess - bus->size_guess / 16, delivery->size);
    offer_room(bus);
    bus->host->receive(bus->host, &received->message);
}

static void on_report(void *owner, const char *problem)
{
    ServiceBus *bus = owner;
    bus->host->report(bus->host, problem);
}

static StrMap attributes(const QueueMessage *message, Arena *arena)
{
    const Received *received = CONTAINER_OF(message, const Received, message);
    return bus_message_attributes(arena, &received->delivery->message);
}

static void end_hold(Timer *timer)
{
    Received *received = CONTAINER_OF(timer, Received, hold);
    ServiceBus *bus = received->bus;
    timer_stop(timer);
    list_remove(&bus->held, &received->held_link);
    bus->bytes_held -= received->delivery->size;
    bus_consumer_abandon(bus->consumer, received->delivery);
}

/* The service offers its oldest messages first. So making room by ending an earlier hold would set
 * all that are held going round, and spend the deliveries of every one. */
static void redeliver(ServiceBus *bus, Received *received, Micros delay)
{
    if (!delay || bus->held.count == MAX_HELD || bus->bytes_held >= MAX_HELD_BYTES) {
        bus_consumer_abandon(bus->consumer, received->delivery);
        return;
    }
    list_push(&bus->held, &received->held_link);
    bus->bytes_held += received->delivery->size;
    timer_init(&received->hold, bus->host->outbound->loop, end_hold);
    timer_start(&received->hold, delay);
}

static void settle(Source *source, QueueMessage *message, Verdict verdict)
{
    ServiceBus *bus = CONTAINER_OF(source, ServiceBus, source);
    Received *received = CONTAINER_OF(message, Received, message);
    BusDelivery *delivery = received->delivery;
    bus->in_hand--;
    bus->bytes_in_hand -= delivery->size;
    switch (verdict.kind) {
    case VERDICT_ACK:
        bus_consumer_complete(bus->consumer, delivery);
        break;
    case VERDICT_REDELIVER:
        redeliver(bus, received, verdict.delay);
        break;
    case VERDICT_REJECT:
        bus_consumer_dead_letter(bus->consumer, delivery, verdict.reason, verdict.detail);
        break;
    case VERDICT_RELEASE:
        bus_consumer_release(bus->consumer, delivery);
        break;
    }
    offer_room(bus);
}

static void stop(Source *source)
{
    bus_consumer_stop(CONTAINER_OF(source, ServiceBus, source)->consumer);
}

static void end_flush_if_quiet(void *owner)
{
    ServiceBus *bus = owner;
    if (bus_consumer_is_quiet(bus->consumer))
        flush_end(&bus->flush);
}

static void flush(Source *source, Op *done)
{
    ServiceBus *bus = CONTAINER_OF(source, ServiceBus, source);
    while (bus->held.count)
        end_hold(&CONTAINER_OF(bus->held.first, Received, held_link)->hold);
    flush_begin(&bus->flush, done);
    end_flush_if_quiet(bus);
}

static void close_source(Source *source)
{
    ServiceBus *bus = CONTAINER_OF(source, ServiceBus, source);
    bus_consumer_free(bus->consumer);
    arena_release(&bus->arena);
    free(bus);
}

bool service_bus_source_open(SourceHost *host, Source **out, Error *err)
{
    const ServiceBusSettings *settings = &host->settings->service_bus;
    Arena arena = {0};
    BusAddress address;
    if (!bus_address_parse(&arena, settings->connection_string, &address, err)) {
        arena_release(&arena);
        return fail_within(err, "PUBLISH_AZURE_SERVICEBUS_CONNECTION_STRING");
    }
    Str entity =
        ARENA_CONCAT(&arena, settings->topic, STR("/Subscriptions/"), settings->subscription);

    ServiceBus *bus = NEW(ServiceBus);
    bus->source = (Source){
        .name = ARENA_CONCAT(&arena, STR("azure_servicebus:"), settings->topic, STR("/"),
                             settings->subscription),
        .can_reject = true,
        .attributes = attributes,
        .settle = settle,
        .stop = stop,
        .flush = flush,
        .close = close_source,
    };
    bus->host = host;
    bus->arena = arena;
    bus->address = address;
    bus->size_guess = FIRST_SIZE_GUESS;
    flush_init(&bus->flush, host->outbound->loop);
    bus->consumer = bus_consumer_new((BusConsumerOptions){
        .dialer = &host->outbound->dialer,
        .address = &bus->address,
        .entity = entity,
        .received = on_received,
        .report = on_report,
        .progressed = end_flush_if_quiet,
        .owner = bus,
    });
    offer_room(bus);
    *out = &bus->source;
    return true;
}
