/* layout.h: which roll-ups there are, and which of them answer for a range of time. Pure.
 *
 * A roll-up is one row, which holds the cells (cells.h) of a second, a minute, an hour or a day.
 *
 *     log --each batch--> the server's seconds, minutes, hours and days
 *         `-each batch--> a queue for each shard of tenants
 *                          `-every 32nd batch--> each tenant's minutes, hours and days
 *
 * So a batch writes few rows however many tenants it has. Rows are sorted by time before tenant, so
 * that those written together lie together. A tenant's are found by asking for each time at which
 * the server has one. */
#pragma once

#include "model/event.h"
#include "model/granularity.h"

#define SHARD_COUNT 128
#define OPEN_PART 0
#define ALL_PARTS INT64_MAX

/* These numbers are stored. */
typedef enum { SCOPE_SERVER, SCOPE_TENANT, SCOPE_QUEUE } Scope;
typedef enum { WIDTH_SECOND, WIDTH_MINUTE, WIDTH_HOUR, WIDTH_DAY, WIDTH_COUNT } Width;

typedef struct {
    Scope scope;
    Width width;
    Micros start;
    int shard;
    Str tenant_id;
    /* Cells are merged into the open part. Once that is large it is set aside as another, so that
     * adding to a roll-up costs no more however many topics it has seen. A queue has one for each
     * batch. */
    int64_t part;
} Slot;

Micros width_length(Width width);

/* The open part that holds that time. The server's slots ignore the tenant. */
Slot slot_of(Scope scope, Width width, Micros time, Str tenant_id);
Slot slot_of_queue(int shard);
int shard_of(Str tenant_id);

typedef struct {
    Seq watermark;                 /* Rows up to here have been counted, and no others. */
    int64_t batches, parts;        /* How many there have been. */
    Micros kept_from[WIDTH_COUNT]; /* Earlier roll-ups have expired. */
} RollupProgress;

/* Lets the old ones expire, an hour's at a time. The log has been removed up to `log_from`, which
 * may be TIME_NONE. Returns whether any did. */
bool rollup_progress_expire(RollupProgress *progress, Micros now, Micros log_from);

typedef struct {
    Micros from, until; /* `until` is left out. */
} TimeSpan;

typedef struct {
    TimeSpan span;
    bool is_from_log;
    Width width; /* Otherwise. */
} Piece;

typedef struct {
    Piece *pieces; /* In order, with no gap. */
    size_t count;
} Plan;

/* Covers the span with the widest roll-ups that fit within it and within its buckets. */
Plan plan_span(Arena *arena, const RollupProgress *progress, Scope scope, Granularity granularity,
               TimeSpan span);
