/* source.h: what the intake asks of a broker. A source only receives and settles; what becomes of a
 * message is the intake's to decide.
 *
 * A source connects, and reconnects, for ever. It keeps the lease on each message that is in hand.
 * Threads: it lives on the intake's loop, and no call blocks. */
#pragma once

#include "config/settings.h"
#include "net/client/outbound.h"
#include "sources/flush.h"

/* Embedded in the source's own struct, which lasts until it is settled. */
typedef struct QueueMessage {
    Str body;
    /* The same on every delivery of this message, or empty. Never a delivery tag or a receipt. */
    Str id;
    bool is_first; /* It is known never to have been delivered before. */
} QueueMessage;

typedef enum {
    VERDICT_ACK,
    VERDICT_REDELIVER, /* It failed. The broker's own limit should count that. */
    VERDICT_REJECT,    /* To the broker's dead-letter queue. Only for a source that can. */
    VERDICT_RELEASE,   /* It was not tried: hand it back at once, uncounted if the broker can. */
} VerdictKind;

typedef struct {
    VerdictKind kind;
    Micros delay; /* Of a redelivery: none, or from a second to a minute. */
    Str reason;   /* Of a rejection: a short code, */
    Str detail;   /* and the cause in words. Both are borrowed for the call. */
} Verdict;

/* The first member of each broker's own struct. */
typedef struct Source {
    /* What it reads, such as "rabbitmq:events". It has no secret in it, is the same on every node,
     * and goes into stored keys. */
    Str name;
    bool can_reject;

    /* The message's headers and properties, as UTF-8 text. */
    StrMap (*attributes)(const QueueMessage *message, Arena *arena);
    /* Takes the message back. If the broker never hears of it, it will come again. One that waits
     * for its redelivery must not keep others from being received. */
    void (*settle)(struct Source *source, QueueMessage *message, Verdict verdict);
    /* No more messages are passed on after this. */
    void (*stop)(struct Source *source);
    /* Once stopped, with every message settled: hands back those that wait, and completes `done`
     * when the broker has heard of it all, or within SOURCE_FLUSH_TIME. */
    void (*flush)(struct Source *source, Op *done);
    /* Once flushed, and the HTTP clients are gone. The loop turns once more after it. */
    void (*close)(struct Source *source);
} Source;

/* What the intake lends to its source. Neither function calls back into the source. */
typedef struct SourceHost {
    const QueueSettings *settings;
    const Outbound *outbound; /* With no address guard. */
    size_t max_messages;      /* In hand at once. */
    size_t max_bytes;         /* About the most that their bodies should come to. */

    void (*receive)(struct SourceHost *host, QueueMessage *message);
    /* Why it cannot receive, in words with no secret; NULL once it can. Repeats are harmless. */
    void (*report)(struct SourceHost *host, const char *problem);
} SourceHost;

/* For the broker that choice.h gives. Fails only for a setting that is wrong, which it names. */
typedef bool SourceOpener(SourceHost *host, Source **out, Error *err);

MUST_USE SourceOpener sqs_source_open, service_bus_source_open, pubsub_source_open,
    rabbitmq_source_open;
