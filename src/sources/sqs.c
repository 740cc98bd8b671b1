/* The SQS source. SQS has no reject, and a message that waits for its redelivery waits there,
 * behind its visibility timeout. */
#include "brokers/aws/poller.h"
#include "brokers/aws/receipts.h"
#include "sources/source.h"

#define SETTINGS_PREFIX "PUBLISH_AWS_SQS_"

typedef struct {
    Source source;
    Arena arena; /* Holds this struct too. */
    SourceHost *host;
    AwsClient client;
    Poller poller;
    Receipts receipts;
    bool is_fifo;
    size_t bytes; /* Of the messages that have receipts. */

    List ready; /* To be passed on. */
    Timer end_of_turn;
    Flush flush;
} SqsSource;

typedef struct SqsMessage {
    QueueMessage message;
    Arena arena; /* Holds this struct too. */
    Receipt receipt;
    StrMap attributes;
    Link ready_link;
    /* In a FIFO queue: the next of its group, which is passed on only once this one is accepted. */
    Str group;
    struct SqsMessage *follower;
} SqsMessage;

static Str member(Json *object, const char *name)
{
    return json_str(yyjson_obj_get(object, name));
}

/* A binary value stays in base64. */
static StrMap read_attributes(Arena *arena, Json *object)
{
    StrPair *pairs = NULL;
    size_t count = 0;
    JSON_EACH_MEMBER(name, attribute, object) {
        Str value = member(attribute, "StringValue");
        value = arena_copy(arena, value.ptr ? value : member(attribute, "BinaryValue"));
        ARENA_APPEND(arena, pairs, count, ((StrPair){arena_copy(arena, json_str(name)), value}));
    }
    return count ? strmap_from_pairs(pairs, count) : (StrMap){0};
}

static SqsMessage *hold_message(SqsSource *sqs, Json *json)
{
    Arena arena = {0};
    SqsMessage *held = ARENA_NEW(&arena, SqsMessage);
    Json *system = yyjson_obj_get(json, "Attributes");
    held->message = (QueueMessage){
        .body = arena_copy(&arena, member(json, "Body")),
        .id = arena_copy(&arena, member(json, "MessageId")),
        .is_first = str_eq(member(system, "ApproximateReceiveCount"), STR("1")),
    };
    held->attributes = read_attributes(&arena, yyjson_obj_get(json, "MessageAttributes"));
    held->group = arena_copy(&arena, member(system, "MessageGroupId"));
    receipts_add(&sqs->receipts, &held->receipt, arena_copy(&arena, member(json, "ReceiptHandle")));
    held->arena = arena;
    sqs->bytes += arena.size;
    return held;
}

static void make_ready(SqsSource *sqs, SqsMessage *held)
{
    list_push(&sqs->ready, &held->ready_link);
    timer_start(&sqs->end_of_turn, 0);
}

/* SQS gives out no more of a group while some of it is in hand, so only one reply's can meet. */
static bool join_group(SqsSource *sqs, SqsMessage *held)
{
    LIST_EACH(first, &sqs->ready, SqsMessage, ready_link) {
        if (!str_eq(first->group, held->group))
            continue;
        SqsMessage *last = first;
        while (last->follower)
            last = last->follower;
        last->follower = held;
        return true;
    }
    return false;
}

static void return_with_followers(SqsSource *sqs, SqsMessage *held, Micros delay)
{
    for (; held; held = held->follower)
        receipts_return(&sqs->receipts, &held->receipt, delay);
}

static void pass_on_ready(Timer *timer)
{
    SqsSource *sqs = CONTAINER_OF(timer, SqsSource, end_of_turn);
    for (SqsMessage *held; (held = LIST_POP(&sqs->ready, SqsMessage, ready_link));) {
        if (sqs->poller.is_stopped)
            return_with_followers(sqs, held, 0);
        else
            sqs->host->receive(sqs->host, &held->message);
    }
    poller_wake(&sqs->poller);
}

static void check_flush(SqsSource *sqs)
{
    if (sqs->receipts.all.count == 0 && !poller_expects_messages(&sqs->poller))
        flush_end(&sqs->flush);
}

static void on_messages(Poller *poller, Json *messages)
{
    SqsSource *sqs = CONTAINER_OF(poller, SqsSource, poller);
    sqs->receipts.queue_url = poller->queue_url;
    sqs->receipts.lease = poller->lease;
    sqs->host->report(sqs->host, NULL);
    JSON_EACH_ITEM(json, messages) {
        SqsMessage *held = hold_message(sqs, json);
        if (!sqs->is_fifo || !join_group(sqs, held))
            make_ready(sqs, held);
    }
    check_flush(sqs);
}

static void on_failure(Poller *poller, const char *problem)
{
    SqsSource *sqs = CONTAINER_OF(poller, SqsSource, poller);
    sqs->host->report(sqs->host, problem);
    check_flush(sqs);
}

static size_t room_for_messages(Poller *poller, size_t asked, size_t expected_bytes)
{
    const SqsSource *sqs = CONTAINER_OF(poller, SqsSource, poller);
    size_t taken = sqs->receipts.all.count + asked, most = sqs->host->max_messages;
    return taken < most && sqs->bytes + expected_bytes < sqs->host->max_bytes ? most - taken : 0;
}

static void on_gone(Receipts *receipts, Receipt *receipt)
{
    SqsSource *sqs = CONTAINER_OF(receipts, SqsSource, receipts);
    SqsMessage *held = CONTAINER_OF(receipt, SqsMessage, receipt);
    sqs->bytes -= held->arena.size;
    arena_release(&held->arena);
    timer_start(&sqs->end_of_turn, 0); /* To poll again, once the rest of its batch has gone. */
    check_flush(sqs);
}

static StrMap attributes_of(const QueueMessage *message, Arena *arena)
{
    return strmap_copy(arena, CONTAINER_OF(message, SqsMessage, message)->attributes);
}

static void settle(Source *source, QueueMessage *message, Verdict verdict)
{
    SqsSource *sqs = CONTAINER_OF(source, SqsSource, source);
    SqsMessage *held = CONTAINER_OF(message, SqsMessage, message);
    if (verdict.kind != VERDICT_ACK) {
        return_with_followers(sqs, held, verdict.kind == VERDICT_REDELIVER ? verdict.delay : 0);
        return;
    }
    receipts_delete(&sqs->receipts, &held->receipt);
    if (held->follower)
        make_ready(sqs, held->follower);
}

static void stop(Source *source)
{
    poller_stop(&CONTAINER_OF(source, SqsSource, source)->poller);
}

static void flush(Source *source, Op *done)
{
    SqsSource *sqs = CONTAINER_OF(source, SqsSource, source);
    flush_begin(&sqs->flush, done);
    check_flush(sqs);
}

static void close_source(Source *source)
{
    SqsSource *sqs = CONTAINER_OF(source, SqsSource, source);
    timer_stop(&sqs->end_of_turn);
    aws_credentials_close(sqs->client.credentials); /* First: calls may be waiting on them. */
    poller_close(&sqs->poller);
    receipts_close(&sqs->receipts);
    for (SqsMessage *held; (held = LIST_POP(&sqs->receipts.all, SqsMessage, receipt.link));)
        arena_release(&held->arena);
    arena_release(&sqs->arena);
}

bool sqs_source_open(SourceHost *host, Source **out, Error *err)
{
    const SqsSettings *settings = &host->settings->sqs;
    Arena arena = {0};
    SqsSource *sqs = ARENA_NEW(&arena, SqsSource);
    if (!sqs_operator_client(&arena, host->outbound, settings, SETTINGS_PREFIX, &sqs->client,
                             err)) {
        arena_release(&arena);
        return false;
    }
    sqs->source = (Source){
        .name = ARENA_CONCAT(&arena, STR("sqs:"), sqs_queue_name(settings->queue)),
        .attributes = attributes_of,
        .settle = settle,
        .stop = stop,
        .flush = flush,
        .close = close_source,
    };
    sqs->arena = arena;
    sqs->host = host;
    sqs->is_fifo = sqs_is_fifo(settings->queue);
    sqs->receipts = (Receipts){.client = &sqs->client, .on_gone = on_gone};
    sqs->poller = (Poller){
        .client = &sqs->client,
        .queue = settings->queue,
        .room = room_for_messages,
        .on_messages = on_messages,
        .on_failure = on_failure,
    };

    Loop *loop = host->outbound->loop;
    timer_init(&sqs->end_of_turn, loop, pass_on_ready);
    flush_init(&sqs->flush, loop);
    receipts_init(&sqs->receipts, loop);
    poller_start(&sqs->poller, loop);
    *out = &sqs->source;
    return true;
}
