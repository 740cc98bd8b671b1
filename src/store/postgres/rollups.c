#include "store/postgres/rollups.h"

#include "store/postgres/postgres_db.h"
#include "store/postgres/wire.h"

#define SLOTS "unnest($1, $2, $3, $4, $5, $6) p (" SLOT_COLUMNS ")"
#define IS_AT_SLOT                            \
    "(scope, width, start, shard, tenant_id)" \
    " = (p.scope, p.width, p.start, p.shard, p.tenant_id)"

/* Seqs commit out of order. But a transaction that draws one holds a lock on the sequence until it
 * ends, so whoever may yet commit a lower seq than the newest is among those that hold it now.
 * Unlike a snapshot's xmin, that is not held back by other work in the same cluster. */
static Seq settled(Db *db, Seq newest, Mark *mark)
{
    if (mark->writers.len == 0)
        mark->seq = newest;
    Rows row =
        db_query(db,
                 "SELECT coalesce(string_agg(virtualtransaction, ' '), '') FROM pg_locks"
                 " WHERE relation = 'history'::regclass AND mode = 'RowExclusiveLock'"
                 " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
                 " AND ($1 = '' OR virtualtransaction = ANY (string_to_array($1, ' ')))",
                 ARGS(SQL_STR(buf_str(&mark->writers))));
    bool has_answer = rows_next(&row);
    buf_free(&mark->writers); /* After a failure it starts again, perhaps with another server. */
    if (has_answer)
        buf_add(&mark->writers, row_str(&row));
    return mark->writers.len ? 0 : MIN(mark->seq, newest);
}

/* libpq would hold a plain statement's whole result in memory. */
static void scan(Db *db, const Sql *select, size_t rows_at_once, RowVisitor *visit, void *context)
{
    Sql declare = *select, fetch = {.arena = select->arena};
    declare.text =
        ARENA_CONCAT(select->arena, STR("DECLARE scan NO SCROLL CURSOR FOR "), select->text);
    sql_add(&fetch, "FETCH %zu FROM scan", rows_at_once);
    db_query_built(db, &declare);
    for (size_t count = rows_at_once; count == rows_at_once;) {
        count = 0;
        for (Rows rows = db_query_built(db, &fetch); rows_next(&rows); count++)
            visit(context, &rows);
    }
    db_send(db, "CLOSE scan", NO_ARGS);
}

static void find(Db *db, const Slot *slots, size_t count, RowVisitor *visit, void *context)
{
    Arena scratch = {0};
    Columns wanted = {0};
    for (size_t i = 0; i < count; i++)
        columns_add_row(&wanted, ARGS(SLOT_VALUES(slots[i])));
    /* "OFFSET 0" makes it one look in the primary key for each. */
    Sql select = {
        .arena = &scratch,
        .text = STR("SELECT r.* FROM " SLOTS ", LATERAL (SELECT " SLOT_COLUMNS ", cells"
                    " FROM rollups WHERE " IS_AT_SLOT " AND part <= p.part OFFSET 0) r"),
        .values = wanted.values,
        .count = columns_args(&wanted, NO_ARGS).count,
    };
    scan(db, &select, ROLLUPS_AT_ONCE, visit, context);
    columns_free(&wanted);
    arena_release(&scratch);
}

static void save(Db *db, const Rollup *rollups, size_t count)
{
    Columns kept = {0}, dropped = {0};
    for (size_t i = 0; i < count; i++) {
        if (rollups[i].cells.len)
            columns_add_row(&kept, ARGS(SLOT_VALUES(rollups[i].slot), SQL_BLOB(rollups[i].cells)));
        else
            columns_add_row(&dropped, ARGS(SLOT_VALUES(rollups[i].slot)));
    }
    if (kept.row_count)
        db_send(db,
                "INSERT INTO rollups SELECT * FROM unnest($1, $2, $3, $4, $5, $6, $7)"
                " ON CONFLICT (" SLOT_COLUMNS ") DO UPDATE SET cells = excluded.cells",
                columns_args(&kept, NO_ARGS));
    if (dropped.row_count)
        db_send(db,
                "DELETE FROM rollups WHERE ctid = ANY (ARRAY (SELECT (SELECT ctid FROM rollups"
                " WHERE " IS_AT_SLOT " AND part = p.part) FROM " SLOTS "))",
                columns_args(&dropped, NO_ARGS));
    columns_free(&kept);
    columns_free(&dropped);
}

static void lock(Db *db)
{
    db_send(db, "SELECT FROM rollup_progress FOR UPDATE", NO_ARGS);
}

const RollupOps postgres_rollups = {
    .settled = settled,
    .last_attempt = "SELECT max(seq + 0) FROM attempts WHERE event BETWEEN $1 AND $2",
    .scan = scan,
    .find = find,
    .save = save,
    .lock = lock,
    .hold_snapshot = postgres_hold_snapshot,
};
