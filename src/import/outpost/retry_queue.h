/* retry_queue.h: the retries that are pending in Outpost's Redis. Threads: one; calls block. */
#pragma once

#include "import/outpost/source.h"
#include "redis/keyspace.h"

/* The rest of it is in the latest attempt with those ids. */
typedef struct {
    Str tenant_id, event_id, destination_id;
    Micros due;
} OutpostRetry;

typedef struct {
    OutpostRetry *items;
    size_t count;
} OutpostRetries;

/* Start one with the first two. */
typedef struct {
    const OutpostSource *source;
    Keyspace *keyspace;
    KeyScan scan;
} RetryQueue;

MUST_USE bool retry_queue_count(RetryQueue *queue, int64_t *count, Error *err);
/* Gives some more, perhaps none, until the scan is over. One may come twice. */
MUST_USE bool retry_queue_next(RetryQueue *queue, Arena *arena, OutpostRetries *retries,
                               Error *err);

/* Waits until it is plain that no Outpost is polling the queue, and fails if one is. */
MUST_USE bool retry_queue_await_quiet(RetryQueue *queue, Error *err);
