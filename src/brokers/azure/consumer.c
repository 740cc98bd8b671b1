#include "brokers/azure/consumer.h"

#include "base/backoff.h"
#include "base/encoding.h"
#include "base/log.h"

#define CONNECT_TIMEOUT SECONDS(20)
#define MAX_MESSAGE_BYTES MIB(128) /* The service's largest is 100 MB. */
#define MAX_CREDIT 256
#define MAX_UNCONFIRMED 16384

#define DEAD_LETTER "com.microsoft:dead-letter"

struct BusConsumer {
    BusConsumerOptions options;
    BusConnection *connection;
    BusLink link;
    BusLocks locks;
    bool is_attached, is_stopped;
    size_t room;
    size_t unconfirmed; /* Outcomes that the service has yet to settle. */
    int failures;
    Timer reconnect;
};

static void grant_credit(BusConsumer *consumer)
{
    size_t wanted = MIN(consumer->room, MAX_CREDIT), granted = consumer->link.granted;
    /* Waiting until half is used saves a frame for each message. */
    if (!consumer->is_attached || consumer->is_stopped || wanted == 0 || granted > wanted / 2)
        return;
    bus_link_grant(&consumer->link, wanted - granted);
    bus_connection_wake(consumer->connection);
}

static void give_outcome(BusConsumer *consumer, pn_delivery_t *delivery, uint64_t outcome)
{
    pn_delivery_update(delivery, outcome);
    if (pn_delivery_settled(delivery) || consumer->unconfirmed == MAX_UNCONFIRMED) {
        pn_delivery_settle(delivery);
    } else {
        pn_delivery_set_context(delivery, consumer); /* Marks it as awaited. */
        consumer->unconfirmed++;
    }
    bus_connection_wake(consumer->connection);
}

static void settle(BusConsumer *consumer, BusDelivery *delivery, uint64_t outcome)
{
    if (delivery->lock.delivery) {
        bus_locks_remove(&consumer->locks, &delivery->lock);
        give_outcome(consumer, delivery->lock.delivery, outcome);
    }
    arena_release(&delivery->arena);
}

static void on_received(BusLink *link, pn_delivery_t *transfer, Str bytes)
{
    BusConsumer *consumer = CONTAINER_OF(link, BusConsumer, link);
    Arena arena = {0};
    BusDelivery *delivery = ARENA_NEW(&arena, BusDelivery);
    delivery->message = bus_message_read(&arena, arena_copy(&arena, bytes));
    delivery->size = bytes.len;
    delivery->arena = arena;
    delivery->lock.delivery = transfer;
    bus_locks_add(&consumer->locks, consumer->connection, &delivery->lock,
                  bus_message_locked_until(&delivery->message));

    if (consumer->is_stopped)
        bus_consumer_release(consumer, delivery);
    else
        consumer->options.received(consumer->options.owner, delivery);
}

static void note_progress(BusLink *link)
{
    BusConsumer *consumer = CONTAINER_OF(link, BusConsumer, link);
    if (consumer->is_stopped)
        consumer->options.progressed(consumer->options.owner);
}

static void warn_if_refused(pn_delivery_t *delivery)
{
    static LogThrottle throttle;
    pn_condition_t *condition = pn_disposition_condition(pn_delivery_remote(delivery));
    const char *name = pn_condition_get_name(condition);
    if (!name || strcmp(name, DEAD_LETTER) == 0 || !log_throttle_allows(&throttle, 1))
        return;
    BusFailure failure = bus_failure_of_condition("refused", condition);
    log_warn("a Service Bus message was not settled, and will come again",
             LOG_TEXT("error", failure.cause));
}

static void on_answered(BusLink *link, pn_delivery_t *delivery)
{
    BusConsumer *consumer = CONTAINER_OF(link, BusConsumer, link);
    if (!pn_delivery_get_context(delivery) || !pn_delivery_settled(delivery))
        return;
    warn_if_refused(delivery);
    pn_delivery_set_context(delivery, NULL);
    pn_delivery_settle(delivery);
    consumer->unconfirmed--;
    note_progress(link);
}

static void on_attached(BusLink *link)
{
    BusConsumer *consumer = CONTAINER_OF(link, BusConsumer, link);
    consumer->is_attached = true;
    consumer->failures = 0;
    bus_connection_established(consumer->connection);
    consumer->options.report(consumer->options.owner, NULL);
    grant_credit(consumer);
}

static void on_authenticated(void *owner, pn_session_t *session)
{
    static const BusLinkHandlers handlers = {
        .attached = on_attached,
        .credit_changed = note_progress,
        .received = on_received,
        .answered = on_answered,
    };
    BusConsumer *consumer = owner;
    bus_link_open(&consumer->link, session,
                  (BusLinkOptions){
                      .handlers = &handlers,
                      .node = consumer->options.entity,
                      .max_message_bytes = MAX_MESSAGE_BYTES,
                      .awaits_settlement = true,
                  });
}

static void disconnect(BusConsumer *consumer)
{
    bus_connection_free(consumer->connection);
    bus_locks_reset(&consumer->locks);
    consumer->connection = NULL;
    bus_link_forget(&consumer->link);
    consumer->is_attached = false;
    consumer->unconfirmed = 0;
}

static void on_failed(void *owner, const BusFailure *failure)
{
    BusConsumer *consumer = owner;
    disconnect(consumer);
    note_progress(&consumer->link);
    if (consumer->is_stopped)
        return;
    consumer->options.report(consumer->options.owner, failure->cause);
    timer_start(&consumer->reconnect, backoff_next(&consumer->failures));
}

static void open_connection(Timer *timer)
{
    BusConsumer *consumer = CONTAINER_OF(timer, BusConsumer, reconnect);
    consumer->connection = bus_connection_open((BusConnectionOptions){
        .dialer = consumer->options.dialer,
        .address = consumer->options.address,
        .entity = consumer->options.entity,
        .timeout = CONNECT_TIMEOUT,
        .expects_messages = true,
        .authenticated = on_authenticated,
        .failed = on_failed,
        .owner = consumer,
    });
}

BusConsumer *bus_consumer_new(BusConsumerOptions options)
{
    BusConsumer *consumer = NEW(BusConsumer);
    consumer->options = options;
    bus_locks_init(&consumer->locks, options.dialer->loop);
    timer_init(&consumer->reconnect, options.dialer->loop, open_connection);
    timer_start(&consumer->reconnect, 0);
    return consumer;
}

void bus_consumer_free(BusConsumer *consumer)
{
    disconnect(consumer);
    timer_stop(&consumer->reconnect);
    free(consumer);
}

void bus_consumer_set_room(BusConsumer *consumer, size_t messages)
{
    consumer->room = messages;
    grant_credit(consumer);
}

void bus_consumer_complete(BusConsumer *consumer, BusDelivery *delivery)
{
    settle(consumer, delivery, PN_ACCEPTED);
}

/* Were it also marked undeliverable here, it would be deferred, and no receiver would see it. */
void bus_consumer_abandon(BusConsumer *consumer, BusDelivery *delivery)
{
    if (delivery->lock.delivery)
        pn_disposition_set_failed(pn_delivery_local(delivery->lock.delivery), true);
    settle(consumer, delivery, PN_MODIFIED);
}

void bus_consumer_release(BusConsumer *consumer, BusDelivery *delivery)
{
    settle(consumer, delivery, PN_RELEASED);
}

/* A rejection without this condition would only be redelivered. */
void bus_consumer_dead_letter(BusConsumer *consumer, BusDelivery *delivery, Str reason,
                              Str description)
{
    if (delivery->lock.delivery) {
        Arena *arena = &delivery->arena;
        pn_condition_t *condition =
            pn_disposition_condition(pn_delivery_local(delivery->lock.delivery));
        pn_condition_set_name(condition, DEAD_LETTER);
        pn_data_fill(pn_condition_info(condition), "{sSsS}", "DeadLetterReason",
                     arena_copy(arena, reason).ptr, "DeadLetterErrorDescription",
                     utf8_repair(arena, description).ptr);
    }
    settle(consumer, delivery, PN_REJECTED);
}

/* Draining has the service give back its credit, so that no message is locked for us as we go. */
void bus_consumer_stop(BusConsumer *consumer)
{
    consumer->is_stopped = true;
    timer_stop(&consumer->reconnect);
    if (!consumer->is_attached) {
        disconnect(consumer);
        return;
    }
    pn_link_drain(consumer->link.proton, 0);
    bus_connection_wake(consumer->connection);
}

bool bus_consumer_is_quiet(const BusConsumer *consumer)
{
    return !consumer->is_attached ||
           (consumer->unconfirmed == 0 && pn_link_credit(consumer->link.proton) <= 0);
}
