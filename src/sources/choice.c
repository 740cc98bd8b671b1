#include "sources/choice.h"

/* With no broker chosen. Otherwise the server would look well, and consume nothing. */
static bool check_nothing_is_named(const QueueSettings *settings, Error *err)
{
    const struct {
        Str value;
        const char *prefix, *name, *selector;
    } names[] = {
        {settings->sqs.queue, "AWS_SQS", "QUEUE", "REGION"},
        {settings->service_bus.subscription, "AZURE_SERVICEBUS", "SUBSCRIPTION",
         "CONNECTION_STRING"},
        {settings->pubsub.subscription, "GCP_PUBSUB", "SUBSCRIPTION", "PROJECT"},
        {settings->rabbitmq.queue, "RABBITMQ", "QUEUE", "SERVER_URL"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].value.len)
            return fail(err, ERR_INVALID, "PUBLISH_%s_%s means nothing without PUBLISH_%s_%s",
                        names[i].prefix, names[i].name, names[i].prefix, names[i].selector);
    return true;
}

bool queue_choose_broker(const QueueSettings *settings, QueueBroker *broker, Error *err)
{
    if (settings->sqs.region.len) {
        *broker = QUEUE_SQS;
        return settings->sqs.queue.len ||
               fail(err, ERR_INVALID, "PUBLISH_AWS_SQS_QUEUE must be the queue's name or its URL");
    }
    const ServiceBusSettings *bus = &settings->service_bus;
    if (bus->connection_string.len) {
        *broker = QUEUE_SERVICE_BUS;
        return (bus->topic.len && bus->subscription.len) ||
               fail(err, ERR_INVALID, "PUBLISH_AZURE_SERVICEBUS_%s is required for Service Bus",
                    bus->topic.len ? "SUBSCRIPTION" : "TOPIC");
    }
    if (settings->pubsub.project.len) {
        *broker = QUEUE_PUBSUB;
        return settings->pubsub.subscription.len ||
               fail(err, ERR_INVALID, "PUBLISH_GCP_PUBSUB_SUBSCRIPTION is required for Pub/Sub");
    }
    if (settings->rabbitmq.server_url.len) {
        *broker = QUEUE_RABBITMQ;
        return (settings->rabbitmq.queue.len && settings->rabbitmq.queue.len <= UINT8_MAX) ||
               fail(err, ERR_INVALID,
                    "PUBLISH_RABBITMQ_QUEUE must name a queue, in 1 to 255 bytes");
    }
    *broker = QUEUE_NONE;
    return check_nothing_is_named(settings, err);
}
