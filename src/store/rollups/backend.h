/* backend.h: what a back end provides so that roll-ups can be kept in it. Each function runs in the
 * caller's transaction. A visitor runs no statement, and ends the visit with db_fail(). */
#pragma once

#include "store/rollups/layout.h"
#include "store/sql/db.h"

#define SLOT_COLUMNS "scope, width, start, shard, tenant_id, part"
#define SLOT_VALUES(slot)                                                                       \
    SQL_INT((slot).scope), SQL_INT((slot).width), SQL_INT((slot).start), SQL_INT((slot).shard), \
        SQL_STR((slot).tenant_id), SQL_INT((slot).part)

typedef struct {
    Slot slot;
    Str cells;
} Rollup;

typedef void RowVisitor(void *context, Rows *row);

/* A seq that had been committed at one moment, and who might then still commit a lower one. */
typedef struct {
    Seq seq;
    Buf writers;
} Mark;

typedef struct RollupOps {
    /* A seq up to which no row is still to come, or 0 if it must be asked again shortly. `newest`
     * was read before the call. The mark starts zeroed, and is for the back end's own use. */
    Seq (*settled)(Db *, Seq newest, Mark *mark);
    /* The highest seq of the attempts for the events from $1 to $2. */
    const char *last_attempt;

    /* Visits every row, holding about that many in memory at once. */
    void (*scan)(Db *, const Sql *select, size_t rows_at_once, RowVisitor *, void *context);
    /* Visits SLOT_COLUMNS and the cells, for each slot's parts up to the one that it names. */
    void (*find)(Db *, const Slot *, size_t count, RowVisitor *, void *context);
    /* Stores each, or deletes it if it has no cells. No two have the same slot. */
    void (*save)(Db *, const Rollup *, size_t count);

    /* For a store that is shared. Each comes first in its transaction. */
    void (*lock)(Db *);          /* Waits for any other that has done so. */
    void (*hold_snapshot)(Db *); /* Has all of its statements see one moment. */
} RollupOps;

#define ROLLUPS_AT_ONCE 128
