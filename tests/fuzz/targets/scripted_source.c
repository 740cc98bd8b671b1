/* What SQS, or Google's tokens and Pub/Sub, answer to the consumer of a publish queue. */
#include "scripted_http.h"
#include "target.h"

#include "sources/source.h"

#define SECRET "wJalr"

FUZZ_SEEDS(
    STR_INIT(
        "{\"QueueUrl\":\"http://sqs.invalid/1/q.fifo\"}\n"
        "{\"Attributes\":{\"VisibilityTimeout\":\"30\"}}\n"
        "{\"Messages\":[{\"MessageId\":\"1\",\"ReceiptHandle\":\"r\",\"Body\":\"{}\","
        "\"Attributes\":{\"ApproximateReceiveCount\":\"1\",\"MessageGroupId\":\"g\"},"
        "\"MessageAttributes\":{\"a\":{\"StringValue\":\"b\"},\"c\":{\"BinaryValue\":\"AA==\"}}},"
        "{\"ReceiptHandle\":\"s\",\"Body\":\"\",\"Attributes\":{\"MessageGroupId\":\"g\"}}]}\n"
        "{}\n{\"Successful\":[{\"Id\":\"0\"}],\"Failed\":[{\"Id\":\"1\",\"Code\":\"No\"}]}\n"
        "403 {\"__type\":\"AccessDenied\",\"message\":\"" SECRET "\"}"),
    STR_INIT("{\"access_token\":\"t\",\"expires_in\":3599}\n"
             "{\"receivedMessages\":[{\"ackId\":\"a\",\"deliveryAttempt\":1,\"message\":{\"data\":"
             "\"e30=\",\"messageId\":\"1\",\"attributes\":{\"k\":\"v\"}}},{\"ackId\":\"b\"}]}\n"
             "401 {}\n{}\n{\"access_token\":\"u\",\"expires_in\":1e3}\n"
             "400 {\"error\":{\"status\":\"INVALID_ARGUMENT\",\"message\":\"n\\u00f6\"}}\n"
             "504 {\"error\":{\"status\":\"DEADLINE_EXCEEDED\"}}"));

static const QueueSettings settings = {
    .sqs = {.queue = STR_INIT("q.fifo"),
            .region = STR_INIT("us-east-1"),
            .endpoint = STR_INIT("http://sqs.invalid"),
            .access_key_id = STR_INIT("dummy"),
            .secret_access_key = STR_INIT(SECRET)},
    .pubsub = {.project = STR_INIT("p"), .subscription = STR_INIT("s")},
};

typedef struct {
    Caller caller;
    SourceOpener *open;
    Arena *arena;
    SourceHost host;
    Source *source;
    QueueMessage **received;
    size_t count, settled;
} Consumer;

static void receive(SourceHost *host, QueueMessage *message)
{
    Consumer *consumer = CONTAINER_OF(host, Consumer, host);
    ARENA_APPEND(consumer->arena, consumer->received, consumer->count, message);
}

static void report(SourceHost *host, const char *problem)
{
    (void)host;
    HOLDS(!problem || (problem[0] && is_text(str_from(problem)) && strlen(problem) < KIB(2)));
}

static void open_source(Caller *caller, const Outbound *outbound)
{
    Consumer *consumer = CONTAINER_OF(caller, Consumer, caller);
    consumer->host = (SourceHost){&settings, outbound, 40, MIB(1), receive, report};
    HOLDS(consumer->open(&consumer->host, &consumer->source, &(Error){0}));
}

static void settle_all(Caller *caller)
{
    Consumer *consumer = CONTAINER_OF(caller, Consumer, caller);
    Source *source = consumer->source;
    for (; consumer->settled < consumer->count; consumer->settled++) {
        QueueMessage *message = consumer->received[consumer->settled];
        StrMap attributes = source->attributes(message, consumer->arena);
        HOLDS(str_is_utf8(message->id));
        for (size_t i = 0; i < attributes.count; i++)
            HOLDS(str_is_utf8(attributes.pairs[i].key) && str_is_utf8(attributes.pairs[i].value));
        VerdictKind kind = message->body.len ? VERDICT_ACK : VERDICT_REDELIVER;
        source->settle(source, message, (Verdict){.kind = kind});
    }
}

static void close_source(Caller *caller)
{
    Source *source = CONTAINER_OF(caller, Consumer, caller)->source;
    source->stop(source);
    source->close(source);
}

static bool brings_messages(Arena *arena, SourceOpener *open, Str script)
{
    Consumer consumer = {{open_source, settle_all, close_source}, open, .arena = arena};
    run_script(&consumer.caller, script);
    return consumer.count > 0;
}

bool fuzz_target(Arena *arena, Str input)
{
    bool is_from_sqs = brings_messages(arena, sqs_source_open, input);
    return brings_messages(arena, pubsub_source_open, input) || is_from_sqs;
}
