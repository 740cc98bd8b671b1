/* The publish queue and the operator's sink. Nothing is received, sent or declared. */
#include "cli/doctor/probe.h"

#include "base/json_writer.h"
#include "brokers/aws/sqs.h"
#include "brokers/azure/consumer.h"
#include "brokers/google/pubsub.h"
#include "brokers/rabbitmq/client.h"
#include "destinations/sinks.h"
#include "sources/choice.h"

#define MAX_REPLY_BYTES KIB(64)
#define PROBE_TIME_MS (PROBE_TIME / MILLIS(1))

/* SQS. */

typedef struct {
    const SqsSettings *settings;
    const char *prefix; /* Of their names. */
} SqsTarget;

typedef struct {
    Probe *probe;
    bool is_by_url;
    AwsClient client;
    AwsCall call;
} SqsProbe;

static void on_sqs_reply(AwsCall *call)
{
    SqsProbe *sqs = CONTAINER_OF(call, SqsProbe, call);
    if (!call->failure.fault)
        probe_end(sqs->probe, FINE, "SQS accepts the credentials, and has the queue");
    else if (sqs->is_by_url && str_starts_with(call->failure.code, STR("AccessDenied")))
        probe_end(sqs->probe, DOUBTFUL,
                  "SQS knows the credentials, but the queue cannot be checked "
                  "without the optional sqs:GetQueueAttributes");
    else
        probe_end(sqs->probe, BROKEN, "%.*s", STR_ARG(call->failure.cause));
}

static void release_sqs(void *credentials)
{
    aws_credentials_close(credentials);
}

static bool probe_sqs(Probe *probe, Error *err)
{
    const SqsTarget *target = probe->target;
    SqsProbe *sqs = ARENA_NEW(probe->arena, SqsProbe);
    if (!sqs_operator_client(probe->arena, probe->outbound, target->settings, target->prefix,
                             &sqs->client, err))
        return false;
    probe->release = release_sqs;
    probe->held = sqs->client.credentials;
    sqs->probe = probe;
    sqs->is_by_url = url_parse(probe->arena, target->settings->queue, &(Url){0});
    JsonOut request = json_new_object(probe->arena);
    json_add_str(request, sqs->is_by_url ? "QueueUrl" : "QueueName", target->settings->queue);
    if (sqs->is_by_url)
        json_add_raw(request, "AttributeNames", STR("[\"VisibilityTimeout\"]"));
    sqs->call = (AwsCall){.done = on_sqs_reply,
                          .arena = probe->arena,
                          .action = sqs->is_by_url ? "GetQueueAttributes" : "GetQueueUrl",
                          .body = json_write(request),
                          .timeout = PROBE_TIME};
    aws_call(&sqs->client, &sqs->call);
    return true;
}

/* Pub/Sub. */

typedef struct {
    PubSubResource resource;
    Str key;
    const char *key_setting, *permission;
} PubSubTarget;

typedef struct {
    Probe *probe;
    PubSubCall call;
} PubSubProbe;

static void on_pubsub_reply(PubSubCall *call)
{
    Probe *probe = CONTAINER_OF(call, PubSubProbe, call)->probe;
    const PubSubTarget *target = probe->target;
    const char *name = target->resource.name.ptr;
    if (yyjson_arr_size(json_field(call->reply, "permissions")))
        probe_end(probe, FINE, "Pub/Sub grants %s on %s", target->permission, name);
    else if (call->reply)
        probe_end(probe, BROKEN, "Pub/Sub has no %s, or the account lacks %s on it", name,
                  target->permission);
    else if (call->http.response.status == 501)
        probe_end(probe, DOUBTFUL, "an emulator of Pub/Sub answers, and cannot vouch for %s", name);
    else
        probe_end(probe, BROKEN, "%.*s", STR_ARG(call->failure.cause));
}

static void release_pubsub(void *pubsub)
{
    pubsub_free(pubsub);
}

static bool probe_pubsub(Probe *probe, Error *err)
{
    const PubSubTarget *target = probe->target;
    PubSub *pubsub;
    if (!pubsub_open_for_operator(probe->outbound, target->resource, target->key,
                                  target->key_setting, &pubsub, err))
        return false;
    probe->release = release_pubsub;
    probe->held = pubsub;
    PubSubProbe *asking = ARENA_NEW(probe->arena, PubSubProbe);
    asking->probe = probe;
    asking->call = (PubSubCall){
        .arena = probe->arena,
        .verb = "testIamPermissions",
        .body = arena_printf(probe->arena, "{\"permissions\":[\"%s\"]}", target->permission),
        .deadline = clock_monotonic() + PROBE_TIME,
        .max_reply_bytes = MAX_REPLY_BYTES,
        .done = on_pubsub_reply,
    };
    pubsub_call(pubsub, &asking->call);
    return true;
}

/* RabbitMQ. */

typedef struct {
    Str url;
    const char *url_setting;
    const char *queue, *exchange; /* One of them. */
} RabbitTarget;

static void on_rabbit_reply(void *arg, const PosternAmqpError *error)
{
    Probe *probe = arg;
    const RabbitTarget *target = probe->target;
    if (error)
        probe_end(probe, BROKEN, "RabbitMQ at %s: %s", target->url_setting, error->message);
    else
        probe_end(probe, FINE, "RabbitMQ accepts the login, and has %s",
                  target->queue ? target->queue : target->exchange);
}

static void release_rabbit(void *client)
{
    rabbit_client_close(client);
}

static bool probe_rabbit(Probe *probe, Error *err)
{
    const RabbitTarget *target = probe->target;
    RabbitClient *client = ARENA_NEW(probe->arena, RabbitClient);
    PosternAmqpOptions options = {
        .url = target->url.ptr, .name = "postern doctor", .connect_timeout_ms = PROBE_TIME_MS};
    if (!rabbit_client_open(client, probe->outbound, options, err))
        return fail_within(err, "%s", target->url_setting);
    probe->release = release_rabbit;
    probe->held = client;
    PosternAmqpThen then = {on_rabbit_reply, probe, 2 * PROBE_TIME_MS};
    if (target->queue)
        postern_amqp_async_declare_queue(
            client->amqp, &(PosternAmqpQueue){.name = target->queue, .passive = true}, then);
    else
        postern_amqp_async_declare_exchange(
            client->amqp, &(PosternAmqpExchange){.name = target->exchange, .passive = true}, then);
    return true;
}

/* Service Bus. A receiver that is given no room attaches, and is sent nothing. */

static void on_bus_report(void *probe, const char *problem)
{
    probe_end(probe, problem ? BROKEN : FINE, "%s",
              problem ? problem : "Service Bus allows receiving from the subscription");
}

static void ignore_progress(void *probe)
{
    (void)probe;
}

static void release_bus(void *consumer)
{
    bus_consumer_free(consumer);
}

static bool probe_service_bus(Probe *probe, Error *err)
{
    const ServiceBusSettings *settings = probe->target;
    BusAddress *address = ARENA_NEW(probe->arena, BusAddress);
    if (!bus_address_parse(probe->arena, settings->connection_string, address, err))
        return fail_within(err, "PUBLISH_AZURE_SERVICEBUS_CONNECTION_STRING");
    probe->release = release_bus;
    probe->held = bus_consumer_new((BusConsumerOptions){
        .dialer = &probe->outbound->dialer,
        .address = address,
        .entity = ARENA_CONCAT(probe->arena, settings->topic, STR("/Subscriptions/"),
                               settings->subscription),
        .report = on_bus_report,
        .progressed = ignore_progress,
        .owner = probe,
    });
    return true;
}

void check_publish_queue(Checkup *checkup)
{
    static const char subject[] = "publish queue";
    const QueueSettings *queue = &checkup->settings.queue;
    const OutboundRules *rules = &checkup->ways_out.queue;
    const PubSubSettings *pubsub = &queue->pubsub;
    Error err = {0};
    QueueBroker broker;
    if (checkup->settings.service == SERVICE_DELIVERY || checkup->settings.service == SERVICE_LOG)
        return;
    if (!queue_choose_broker(queue, &broker, &err))
        report_error(checkup, subject, &err);
    else if (broker == QUEUE_SQS)
        probe_run(checkup, subject, rules, probe_sqs,
                  &(SqsTarget){&queue->sqs, "PUBLISH_AWS_SQS_"});
    else if (broker == QUEUE_SERVICE_BUS)
        probe_run(checkup, subject, rules, probe_service_bus, &queue->service_bus);
    else if (broker == QUEUE_PUBSUB)
        probe_run(checkup, subject, rules, probe_pubsub,
                  &(PubSubTarget){{PUBSUB_SUBSCRIPTION, pubsub->project, pubsub->subscription},
                                  pubsub->credentials,
                                  "PUBLISH_GCP_PUBSUB_SERVICE_ACCOUNT_CREDENTIALS",
                                  "pubsub.subscriptions.consume"});
    else if (broker == QUEUE_RABBITMQ)
        probe_run(checkup, subject, rules, probe_rabbit,
                  &(RabbitTarget){queue->rabbitmq.server_url, "PUBLISH_RABBITMQ_SERVER_URL",
                                  .queue = queue->rabbitmq.queue.ptr});
}

/* An HTTP sink. Any status shows that it is there, since it need not take this method. */

typedef struct {
    Probe *probe;
    HttpCall call;
} HttpProbe;

static void on_http_reply(Op *op)
{
    HttpProbe *http = CONTAINER_OF(op, HttpProbe, call.op);
    const HttpResponse *response = &http->call.response;
    if (response->outcome == HTTP_ANSWERED)
        probe_end(http->probe, FINE, "OPERATOR_EVENTS_HTTP_URL answers");
    else
        probe_end(http->probe, BROKEN, "cannot reach OPERATOR_EVENTS_HTTP_URL: %.*s",
                  STR_ARG(response->cause));
}

static bool probe_http(Probe *probe, Error *err)
{
    (void)err;
    HttpProbe *http = ARENA_NEW(probe->arena, HttpProbe);
    http->probe = probe;
    http->call = (HttpCall){.op.resume = on_http_reply,
                            .arena = probe->arena,
                            .method = "OPTIONS",
                            .url = probe->settings->operator_events.http_url,
                            .timeout = PROBE_TIME};
    http_client_send(probe->outbound->webhooks, &http->call);
    return true;
}

/* Opening the real sink contacts nothing, and checks its settings as the server would. */
static bool probe_sink(Probe *probe, Error *err)
{
    const OperatorEventSettings *sink = &probe->settings->operator_events;
    Sender *sender;
    if (!sink_open(sink, probe->outbound, &sender, err))
        return false;
    sender->close(sender);
    static ProbeStart *const starts[] = {[SINK_HTTP] = probe_http,
                                         [SINK_SQS] = probe_sqs,
                                         [SINK_PUBSUB] = probe_pubsub,
                                         [SINK_RABBITMQ] = probe_rabbit};
    return starts[sink_kind(sink)](probe, err);
}

void check_operator_sink(Checkup *checkup)
{
    const OperatorEventSettings *sink = &checkup->settings.operator_events;
    const void *const targets[] = {
        [SINK_SQS] = &(SqsTarget){&sink->sqs, "OPERATOR_EVENTS_AWS_SQS_"},
        [SINK_PUBSUB] = &(PubSubTarget){{PUBSUB_TOPIC, sink->pubsub.project, sink->pubsub.topic},
                                        sink->pubsub.credentials,
                                        "OPERATOR_EVENTS_GCP_PUBSUB_CREDENTIALS",
                                        "pubsub.topics.publish"},
        [SINK_RABBITMQ] =
            &(RabbitTarget){sink->rabbitmq.server_url, "OPERATOR_EVENTS_RABBITMQ_SERVER_URL",
                            .exchange = sink->rabbitmq.exchange.ptr},
    };
    SinkKind kind = sink_kind(sink);
    if (kind == SINK_NONE && sink->topics.count)
        report(checkup, DOUBTFUL, "operator sink", "OPERATOR_EVENTS_TOPICS is set, but no sink is");
    else if (kind != SINK_NONE)
        probe_run(checkup, "operator sink", &checkup->ways_out.sink, probe_sink, targets[kind]);
}
