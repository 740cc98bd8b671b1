/* The Pub/Sub source: long pulls over REST. Pub/Sub has no reject, and a message that waits for its
 * redelivery waits there, behind its ack deadline. */
#include "base/backoff.h"
#include "base/encoding.h"
#include "brokers/google/acks.h"
#include "sources/source.h"

#define MAX_PULLS 4
#define MAX_MESSAGES_PER_PULL 1000
#define MAX_REPLY_BYTES MIB(32)   /* Pub/Sub sends 10 MB at most, before base64 and JSON. */
#define PULL_TIMEOUT SECONDS(120) /* It has been known to hold a pull for 90 s. */
#define PROBE_TIMEOUT SECONDS(15)
#define LONGEST_PAUSE_WHEN_EMPTY SECONDS(1)
/* A subscription's own deadline may be as short as 10 s. Most messages are gone within a tick. */
#define LEASE_TICK SECONDS(1)
#define RENEWAL_INTERVAL (ACKS_LEASE / 3)

typedef struct {
    Source source;
    Arena arena;
    SourceHost *host;
    PubSub *subscription;
    Acks *acks;

    List pulls;
    size_t wanted_pulls;
    size_t asked_for; /* Messages, by the pulls in progress. */
    Timer next_pull;
    int failures, empty_replies; /* In a row. */
    bool is_reachable, is_stopped;

    List in_hand; /* Of Pulled. */
    size_t bytes_in_hand;
    Timer lease_tick;

    Flush flush;
} PubSubSource;

typedef struct {
    Link link;
    Arena arena;
    PubSubSource *source;
    size_t asked_for;
    Micros began;
    PubSubCall call;
} Pull;

/* It has its own memory, so that a slow one does not keep the whole of its reply alive. */
typedef struct {
    QueueMessage message;
    Link link;
    Arena arena; /* Holds this struct too. */
    Str ack_id;
    StrMap attributes;
    Micros renew_at;
} Pulled;

static void renew_leases(Timer *timer)
{
    PubSubSource *source = CONTAINER_OF(timer, PubSubSource, lease_tick);
    Micros now = clock_monotonic();
    LIST_EACH(pulled, &source->in_hand, Pulled, link) {
        if (pulled->renew_at <= now) {
            acks_renew(source->acks, pulled->ack_id);
            pulled->renew_at = now + RENEWAL_INTERVAL;
        }
    }
    if (source->in_hand.count)
        timer_start(timer, LEASE_TICK);
}

static Pulled *read_message(Json *received, Str ack_id)
{
    Json *message = json_field(received, "message");
    Str data = json_str(json_field(message, "data"));
    Arena arena = {0};
    Pulled *pulled = ARENA_NEW(&arena, Pulled);
    if (!base64_decode(&arena, data, &pulled->message.body))
        pulled->message.body = arena_copy(&arena, data); /* Then it is kept, as an invalid one. */
    pulled->message.id = arena_copy(&arena, json_str(json_field(message, "messageId")));
    pulled->message.is_first = json_number(json_field(received, "deliveryAttempt")) == 1;
    pulled->ack_id = arena_copy(&arena, ack_id);
    pulled->attributes = json_to_strmap(&arena, json_field(message, "attributes"));
    pulled->renew_at = clock_monotonic() + LEASE_TICK;
    pulled->arena = arena;
    return pulled;
}

static void take_in_hand(PubSubSource *source, Pulled *pulled)
{
    list_push(&source->in_hand, &pulled->link);
    source->bytes_in_hand += pulled->message.body.len;
    if (!timer_is_running(&source->lease_tick))
        timer_start(&source->lease_tick, LEASE_TICK);
    source->host->receive(source->host, &pulled->message);
}

/* Returns how many it passed on. */
static size_t take_messages(const Pull *pull)
{
    PubSubSource *source = pull->source;
    size_t count = 0;
    JSON_EACH_ITEM(received, json_field(pull->call.reply, "receivedMessages")) {
        Str ack_id = json_str(json_field(received, "ackId"));
        if (!ack_id.len || ack_id.len > MAX_ACK_ID_BYTES || count == pull->asked_for)
            continue;
        if (source->is_stopped)
            acks_redeliver(source->acks, ack_id, 0);
        else
            take_in_hand(source, read_message(received, ack_id));
        count++;
    }
    return count;
}

/* Returns how long to wait before the next pull. */
static Micros digest_reply(const Pull *pull)
{
    PubSubSource *source = pull->source;
    if (take_messages(pull)) {
        source->wanted_pulls = MIN(source->wanted_pulls * 2, MAX_PULLS);
        source->empty_replies = 0;
        return 0;
    }
    source->wanted_pulls = 1;
    Micros pause = backoff_next(&source->empty_replies);
    return MIN(pause, LONGEST_PAUSE_WHEN_EMPTY) - (clock_monotonic() - pull->began);
}

static void free_pull(Pull *pull)
{
    arena_release(&pull->arena);
    free(pull);
}

static void on_pulled(PubSubCall *call)
{
    Pull *pull = CONTAINER_OF(call, Pull, call);
    PubSubSource *source = pull->source;
    /* A long pull that finds nothing may end either way. */
    source->is_reachable =
        call->reply || (call->failure.kind == GOOGLE_EXPIRED && source->is_reachable);
    if (source->is_reachable) {
        source->host->report(source->host, NULL);
        source->failures = 0;
        timer_start(&source->next_pull, digest_reply(pull));
    } else {
        source->host->report(source->host, call->failure.cause.ptr);
        source->wanted_pulls = source->pulls.count; /* A probe in its place, and no more. */
        timer_start(&source->next_pull, backoff_next(&source->failures));
    }
    list_remove(&source->pulls, &pull->link);
    source->asked_for -= pull->asked_for;
    free_pull(pull);
}

static void start_pull(PubSubSource *source, size_t count)
{
    /* On an empty subscription, a long pull would keep us from knowing that all is well. */
    bool is_probe = !source->is_reachable;
    Pull *pull = NEW(Pull);
    pull->source = source;
    pull->asked_for = count;
    pull->began = clock_monotonic();
    pull->call = (PubSubCall){
        .arena = &pull->arena,
        .verb = "pull",
        .body = arena_printf(&pull->arena, "{\"maxMessages\":%zu%s}", count,
                             is_probe ? ",\"returnImmediately\":true" : ""),
        .deadline = pull->began + (is_probe ? PROBE_TIMEOUT : PULL_TIMEOUT),
        .max_reply_bytes = MAX_REPLY_BYTES,
        .done = on_pulled,
    };
    list_push(&source->pulls, &pull->link);
    source->asked_for += count;
    pubsub_call(source->subscription, &pull->call);
}

/* How many messages one more pull should ask for, or 0 if it is not the time for one. */
static size_t next_pull_size(const PubSubSource *source)
{
    const SourceHost *host = source->host;
    if (source->is_stopped || source->pulls.count >= source->wanted_pulls ||
        source->bytes_in_hand >= host->max_bytes || acks_backlog(source->acks) > host->max_messages)
        return 0;
    size_t room = host->max_messages - source->in_hand.count - source->asked_for;
    size_t share = MIN(howmany(host->max_messages, MAX_PULLS), MAX_MESSAGES_PER_PULL);
    if (room >= share)
        return share;
    return source->pulls.count ? 0 : room;
}

static void start_pulls(Timer *timer)
{
    PubSubSource *source = CONTAINER_OF(timer, PubSubSource, next_pull);
    for (size_t count; (count = next_pull_size(source));)
        start_pull(source, count);
}

/* At the end of the turn, when all that are settled together have made room. */
static void pull_soon(PubSubSource *source)
{
    if (!timer_is_running(&source->next_pull))
        timer_start(&source->next_pull, 0);
}

static StrMap attributes_of(const QueueMessage *message, Arena *arena)
{
    return strmap_copy(arena, CONTAINER_OF(message, Pulled, message)->attributes);
}

static void settle(Source *base, QueueMessage *message, Verdict verdict)
{
    PubSubSource *source = CONTAINER_OF(base, PubSubSource, source);
    Pulled *pulled = CONTAINER_OF(message, Pulled, message);
    assert(verdict.kind != VERDICT_REJECT);
    if (verdict.kind == VERDICT_ACK)
        acks_acknowledge(source->acks, pulled->ack_id);
    else
        acks_redeliver(source->acks, pulled->ack_id,
                       verdict.kind == VERDICT_REDELIVER ? verdict.delay : 0);
    list_remove(&source->in_hand, &pulled->link);
    source->bytes_in_hand -= message->body.len;
    arena_release(&pulled->arena);
    pull_soon(source);
}

static void end_flush_if_told(PubSubSource *source)
{
    if (!acks_backlog(source->acks))
        flush_end(&source->flush);
}

static void on_acks_progress(void *arg)
{
    PubSubSource *source = arg;
    end_flush_if_told(source);
    pull_soon(source);
}

static void stop(Source *base)
{
    CONTAINER_OF(base, PubSubSource, source)->is_stopped = true;
}

/* Pulls are not waited for. Whatever Pub/Sub still gives to one comes back after its deadline. */
static void flush(Source *base, Op *done)
{
    PubSubSource *source = CONTAINER_OF(base, PubSubSource, source);
    flush_begin(&source->flush, done);
    end_flush_if_told(source);
}

static void close_source(Source *base)
{
    PubSubSource *source = CONTAINER_OF(base, PubSubSource, source);
    timer_stop(&source->next_pull);
    timer_stop(&source->lease_tick);
    pubsub_free(source->subscription);
    acks_free(source->acks);
    for (Pull *pull; (pull = LIST_POP(&source->pulls, Pull, link));)
        free_pull(pull);
    arena_release(&source->arena);
    free(source);
}

bool pubsub_source_open(SourceHost *host, Source **out, Error *err)
{
    const PubSubSettings *settings = &host->settings->pubsub;
    PubSubResource resource = {PUBSUB_SUBSCRIPTION, settings->project, settings->subscription};
    PubSub *subscription;
    if (!pubsub_open_for_operator(host->outbound, resource, settings->credentials,
                                  "PUBLISH_GCP_PUBSUB_SERVICE_ACCOUNT_CREDENTIALS", &subscription,
                                  err))
        return false;

    Loop *loop = host->outbound->loop;
    PubSubSource *source = NEW(PubSubSource);
    source->source = (Source){
        .name = ARENA_CONCAT(&source->arena, STR("pubsub:"), settings->project, STR("/"),
                             settings->subscription),
        .attributes = attributes_of,
        .settle = settle,
        .stop = stop,
        .flush = flush,
        .close = close_source,
    };
    source->host = host;
    source->subscription = subscription;
    source->acks = acks_new(loop, subscription, on_acks_progress, source);
    source->wanted_pulls = 1;
    timer_init(&source->next_pull, loop, start_pulls);
    timer_init(&source->lease_tick, loop, renew_leases);
    flush_init(&source->flush, loop);
    pull_soon(source);
    *out = &source->source;
    return true;
}
