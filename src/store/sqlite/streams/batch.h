/* batch.h: a batch of events or of attempts, sorted into the streams that they belong to.
 * Threads: one at a time. */
#pragma once

#include "base/map.h"
#include "store/sqlite/streams/blocks.h"

typedef const Position *PositionRef;

/* One stream's part of a batch. */
typedef struct StreamPart {
    MapNode node;
    Stream stream;
    PositionRef *positions; /* In the order of their adding. */
    size_t count;
    Micros latest;
    bool needs_sorting;
    struct StreamPart *last_destination; /* Of a tenant's: the next row is likely for it too. */
} StreamPart;

/* Start one as {.indexes = &event_indexes} or {.indexes = &attempt_indexes}. */
typedef struct {
    const StreamIndexes *indexes;
    Arena arena;
    Map by_key[STREAM_KEY_COUNT];
    StreamPart **parts;
    size_t count;
    Buf key;
} StreamBatch;

#define EVENT_STREAM_COLUMNS "time, id, seq, tenant_id, matched_ids"
#define ATTEMPT_STREAM_COLUMNS "time, id, seq, tenant_id, destination_id"

/* Reads those columns of the row, the first three into *position, which must last as long as the
 * batch. Returns the tenant's id, which does. */
Str stream_batch_add(StreamBatch *batch, Rows *row, Position *position);
void stream_batch_free(StreamBatch *batch);
