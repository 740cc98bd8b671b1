/* publish.h: the one way in for an event: check it, match it, store it, hand it to delivery.
 * Threads: publish() may be called on any loop, and never blocks. */
#pragma once

#include "base/pool.h"
#include "deliver/engine.h"
#include "publish/quotas.h"
#include "telemetry/trace.h"

/* All borrowed. */
typedef struct {
    const Settings *settings;
    Store *store;
    Catalog *catalog;
    Engine *engine;
    Quotas *quotas;
    Pool *matchers;                  /* For matching that would keep the loop too long. */
    _Atomic int64_t unmatched_count; /* Events that no destination wanted, since the start. */
    LogThrottle unmatched_log;
} Publisher;

typedef struct {
    Str json;        /* The body of POST /publish. */
    Json *parsed;    /* Optional: that body. */
    Str default_id;  /* Optional. It counts as the publisher's own, should the body name none. */
    bool is_dry_run; /* Nothing is stored. */
    bool is_test; /* It goes to the destination that it names, whatever topics and filters say. */
    TraceContext parent_span; /* Optional. */
} PublishRequest;

/* Its text is static or in the arena. */
typedef struct {
    const Error *error; /* NULL when accepted. ERR_UNAVAILABLE means that a retry may succeed. */
    bool has_unlisted_topic; /* And that is the only thing wrong with it. */
    Str id;
    bool duplicate;
    Str destination_ids;          /* JSON array. */
    const char *unmatched_reason; /* NULL unless that array is empty. */
    Str explanation; /* Of a dry run: a JSON array with an item for each destination. */
} PublishResult;

/* Fills in a result for each request, and completes `done`, whose home must be the calling loop.
 * Everything passed must live until then. One tenant's events are accepted in the order given.
 * More than one is a batch, which may be accepted well ahead of its delivery. */
void publish(Publisher *publisher, Arena *arena, const PublishRequest *requests, size_t count,
             PublishResult *results, Op *done);
/* For a worker: has that loop do it. */
MUST_USE bool publish_and_wait(Publisher *publisher, Loop *loop, Arena *arena,
                               PublishRequest request, PublishResult *result, Error *err);

/* The largest `json` that is accepted. */
size_t publish_max_bytes(const Settings *settings);
