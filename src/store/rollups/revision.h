/* revision.h: one change to the roll-ups, which is stored whole or not at all. Among all threads
 * and nodes there is one at a time, so what it has read still holds when it writes. */
#pragma once

#include "store/rollups/reading.h"
#include "store/rollups/workbook.h"

typedef struct {
    Reading reading;
    RollupProgress progress, stored_progress;
    Workbook book; /* What is to be added. */
    Rollup *writes;
    size_t write_count;
    Buf label;
} Revision;

MUST_USE bool revision_begin(Revision *revision, Store *store, Error *err);
/* Stores the workbook, the progress and what was put or dropped, and frees the revision. */
MUST_USE bool revision_end(Revision *revision, Error *err);

Cell revision_cell_of(Revision *revision, const Sample *sample); /* It lasts until the next. */
void revision_put(Revision *revision, Rollup rollup);            /* For a new part. */
/* Deletes a stored part. What the workbook has for its slot is stored all the same. */
void revision_drop(Revision *revision, Slot slot);

/* Moves a shard's queue to its tenants' roll-ups, in a revision that does nothing else. */
typedef enum { QUEUE_WAS_EMPTY, QUEUE_IS_MOVED, QUEUE_HAS_MORE } QueueState;
QueueState revision_move_queue(Revision *revision, int shard);
