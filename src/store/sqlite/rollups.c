#include "store/sqlite/rollups.h"

#define IS_AT_SLOT "scope = ? AND width = ? AND start = ? AND shard = ? AND tenant_id = ?"

/* Rows commit in order. Waiting for the indexer lets a query find every counted row by its time. */
static Seq settled(Db *db, Seq newest, Mark *mark)
{
    (void)newest, (void)mark;
    return db_query_int(db, "SELECT watermark FROM progress", NO_ARGS, 0);
}

static void visit_all(Rows rows, RowVisitor *visit, void *context)
{
    while (rows_next(&rows))
        visit(context, &rows);
}

static void scan(Db *db, const Sql *select, size_t rows_at_once, RowVisitor *visit, void *context)
{
    (void)rows_at_once;
    visit_all(db_query_built(db, select), visit, context);
}

static void find(Db *db, const Slot *slots, size_t count, RowVisitor *visit, void *context)
{
    static const char select[] =
        "SELECT " SLOT_COLUMNS ", cells FROM rollups WHERE " IS_AT_SLOT " AND part <= ?";
    for (size_t i = 0; i < count; i++)
        visit_all(db_query(db, select, ARGS(SLOT_VALUES(slots[i]))), visit, context);
}

static void save(Db *db, const Rollup *rollups, size_t count)
{
    for (const Rollup *rollup = rollups; rollup < rollups + count; rollup++) {
        if (rollup->cells.len)
            db_run(db,
                   "INSERT INTO rollups VALUES (?, ?, ?, ?, ?, ?, ?)"
                   " ON CONFLICT DO UPDATE SET cells = excluded.cells",
                   ARGS(SLOT_VALUES(rollup->slot), SQL_BLOB(rollup->cells)));
        else
            db_run(db, "DELETE FROM rollups WHERE " IS_AT_SLOT " AND part = ?",
                   ARGS(SLOT_VALUES(rollup->slot)));
    }
}

const RollupOps sqlite_rollups = {
    .settled = settled,
    .last_attempt = "SELECT max(seq) FROM ("
                    "  SELECT seq FROM attempts_by_event WHERE event BETWEEN $1 AND $2"
                    "  UNION ALL SELECT seq FROM attempts"
                    "  WHERE seq > (SELECT watermark FROM progress) AND event BETWEEN $1 AND $2)",
    .scan = scan,
    .find = find,
    .save = save,
};
