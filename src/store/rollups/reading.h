/* reading.h: reads roll-ups, and rows of the log in their terms.
 * What a visitor is given lasts only for the visit. It runs no statement, and ends the visit with
 * db_fail(). */
#pragma once

#include "store/rollups/backend.h"
#include "store/rollups/cells.h"
#include "store/sql/sql_store.h"

#define ALL_TIME ((TimeSpan){TIME_NONE, TIME_NEVER})

/* A transaction. */
typedef struct {
    SqlStore *store;
    Db *db;
} Reading;

MUST_USE bool reading_begin(Reading *reading, Store *store, Micros timeout, Error *err);
MUST_USE bool reading_end(Reading *reading, Error *err);

RollupProgress read_progress(Reading reading);
Seq read_newest_seq(Reading reading);

/* Roll-ups. */

typedef void RollupVisitor(void *context, Rollup rollup);

/* Each slot's parts, up to the one that it names. */
void read_slots(Reading reading, const Slot *slots, size_t count, RollupVisitor *visit,
                void *context);

typedef struct {
    Scope scope;
    Width width;
    TimeSpan span;
    StrList tenant_ids; /* All different. None is all. */
} RollupSelection;

void read_rollups(Reading reading, RollupSelection selection, RollupVisitor *visit, void *context);
/* The queues of those tenants' shards, or with none of all. */
void read_queues(Reading reading, StrList tenant_ids, RollupVisitor *visit, void *context);
/* Reads SLOT_COLUMNS. */
Slot read_slot(Rows *row);

/* The log. */

typedef struct {
    Micros time;
    Facets facets;
    Latencies latencies;
} Sample;

typedef void SampleVisitor(void *context, const Sample *sample);

typedef struct {
    MetricSet set;
    TimeSpan span;
    StrList tenant_ids; /* All different. None is all. */
    Seq after, last;
} LogSelection;

/* The first is for a short range of seqs, and the second for a short span of counted rows. */
void read_log_by_seq(Reading reading, LogSelection selection, SampleVisitor *visit, void *context);
void read_log_by_time(Reading reading, LogSelection selection, SampleVisitor *visit, void *context);
