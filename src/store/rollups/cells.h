/* cells.h: what a roll-up holds, and its stored form. Pure.
 *
 * A cell counts the events, or the attempts, that agree in every dimension. Those are packed as its
 * label, but for the tenant, which goes with the roll-up. What is unpacked borrows the bytes. */
#pragma once

#include "base/buf.h"
#include "store/metrics.h"

typedef struct {
    MetricSet set;
    Str tenant_id, topic;
    /* For an event, the JSON list of all that it was matched to: sums by destination could not tell
     * how many events went to any of several. */
    Str destination;
    Str destination_type, code;
    bool succeeded, manual;
    int number;
} Facets;

void label_pack(Buf *out, const Facets *facets);
Facets label_unpack(Str label);
Str label_without_destination(Str label);

typedef struct {
    Str label;
    int64_t count;
    Latencies latencies;
} Cell;

void cell_pack(Buf *out, const Cell *cell); /* Adds nothing for an empty one. */

/* Its bins, which are most of its bytes, are read only if they are wanted. */
typedef struct {
    Str label;
    int64_t count, latency_sum;
    Str bins;
} PackedCell;

bool cell_next(Str *bytes, PackedCell *cell);
Latencies cell_latencies(PackedCell cell, LatencyBin space[LATENCY_BINS]);

/* A queue holds a run of these. */
typedef struct {
    Str tenant_id;
    Micros minute;
    Str cells;
} QueueEntry;

void queue_entry_pack(Buf *out, QueueEntry entry);
bool queue_entry_next(Str *bytes, QueueEntry *entry);
