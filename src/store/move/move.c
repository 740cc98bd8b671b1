/* Rows keep their seqs and lanes, and columns are matched by name. */
#include "store/move/move.h"

#include "store/postgres/postgres_db.h"
#include "store/postgres/rows.h"
#include "store/postgres/schema.h"
#include "store/sql/bulk_ops.h"
#include "store/sqlite/deliveries.h"
#include "store/sqlite/schema.h"

#define LOOK_TIMEOUT SECONDS(30)
#define MOVE_TIMEOUT HOURS(7 * 24)
#define LONGEST_PAUSE SECONDS(120)
#define ROWS_AT_ONCE 8192
#define BYTES_AT_ONCE MIB(8)

/* Every table of the embedded store must be here, or nothing is moved. */
static const struct {
    const char *name;
    const char *target; /* NULL if it is left behind. */
    const char *rows;   /* If they are not simply its own. */
} tables[] = {
    {"keys", .target = "keys"},
    {"tenants", .target = "tenants"},
    {"destinations", .target = "destinations"},
    {"lanes", .target = "lanes"},
    {"events", .target = "events"},
    {"attempts", .target = "attempts"},
    {"waiting", .target = "deliveries",
     .rows = "(SELECT *, 0 AS owner, 0 AS ticket, 0 AS is_metered FROM waiting)"},
    {"heads", .target = "heads"},
    {"blocked", .target = "blocked"},
    {"undelivered", .target = "undelivered"},
    {"jobs", .target = "jobs"},
    {"dead_letters", .target = "dead_letters"},
    {"erasures", .target = "erasures"},
    {"rollups", .target = "rollups"},
    {"rollup_progress", .target = "rollup_progress",
     .rows = "(SELECT *, 1 AS is_only FROM rollup_progress)"},
    {"tallies", .target = "tallies"},
    {"import_notes", .target = "import_notes"},
    {.name = "held"},  /* It is put back to waiting first. */
    {.name = "store"}, /* These two become the state of sequences. */
    {.name = "sqlite_sequence"},
    {.name = "probe"},
};

typedef struct {
    Arena arena;
    PostgresTarget target;
    Str schema;
    Db *from, *to;
    MoveOptions options;
} Move;

static bool connect_target(Move *move, PostgresOptions to, Error *err)
{
    move->schema = postgres_schema_name(&move->arena, to.deployment_id);
    move->target = (PostgresTarget){
        .url = arena_copy(&move->arena, to.url).ptr,
        .schema = ARENA_CONCAT(&move->arena, STR("\""), move->schema, STR("\"")).ptr,
        .longest_pause = LONGEST_PAUSE,
    };
    return (postgres_await(&move->target, err) && postgres_open(&move->target, &move->to, err)) ||
           fail_within(err, "POSTGRES_URL");
}

static void end_move(Move *move)
{
    db_close(move->from);
    db_close(move->to);
    arena_release(&move->arena);
}

static bool is_used(Db *db)
{
    return db_query_int(db,
                        "SELECT EXISTS (SELECT 1 FROM tenants) OR EXISTS (SELECT 1 FROM events)"
                        " OR EXISTS (SELECT 1 FROM dead_letters)",
                        NO_ARGS, false);
}

/* One that cannot be read may hold anything. */
static bool may_be_used(Move *move, const DataDir *dir)
{
    Error ignored;
    if (!sqlite_open_to_look(dir->store_path, &move->from, &ignored))
        return true;
    db_begin(move->from, TIME_NEVER);
    bool answer =
        db_query_int(move->from, "PRAGMA user_version", NO_ARGS, 0) && is_used(move->from);
    return !db_end(move->from, &ignored) || answer;
}

bool move_is_due(const DataDir *from, PostgresOptions to, bool *is_due, Error *err)
{
    Move move = {0};
    bool ok = connect_target(&move, to, err);
    if (ok) {
        db_begin(move.to, clock_monotonic() + LOOK_TIMEOUT);
        bool is_empty =
            db_query_int(move.to, "SELECT to_regclass('tenants') IS NULL", NO_ARGS, true) ||
            !is_used(move.to);
        ok = db_end(move.to, err) || fail_within(err, "POSTGRES_URL");
        *is_due = ok && is_empty && may_be_used(&move, from);
    }
    end_move(&move);
    return ok;
}

/* One table. */

typedef struct {
    SqlValue prototypes[MAX_COLUMNS]; /* Only their types. */
    size_t count;
    Sql select;
    Str nullable; /* Its one number that may be null, which travels as TIME_NONE. */
} Shape;

static Shape shape_of(Move *move, const char *table)
{
    Shape shape = {.select.arena = &move->arena};
    Rows rows =
        db_query(move->to,
                 "SELECT attname::text, attnotnull, CASE atttypid::regtype::text"
                 "  WHEN 'boolean' THEN $2 WHEN 'text' THEN $3 WHEN 'bytea' THEN $4 ELSE $5 END"
                 " FROM pg_attribute WHERE attrelid = $1::regclass AND attnum > 0"
                 " AND NOT attisdropped ORDER BY attnum",
                 ARGS(SQL_STR(str_from(table)), SQL_INT(SQL_BOOLEAN), SQL_INT(SQL_TEXT),
                      SQL_INT(SQL_BYTES), SQL_INT(SQL_INTEGER)));
    while (shape.count < MAX_COLUMNS && rows_next(&rows)) {
        Str name = row_copy(&rows, &move->arena);
        sql_add(&shape.select, shape.count ? ", " : "SELECT ");
        if (row_int(&rows)) {
            sql_add(&shape.select, "`%s`", name.ptr);
        } else {
            shape.nullable = name;
            sql_add(&shape.select, "ifnull(`%s`, %lld)", name.ptr, (long long)TIME_NONE);
        }
        shape.prototypes[shape.count++].type = (unsigned)row_int(&rows);
    }
    return shape;
}

/* Returns its size. */
static size_t add_row(Columns *columns, Shape *shape, Rows *row)
{
    size_t bytes = 0;
    for (SqlValue *value = shape->prototypes; value < shape->prototypes + shape->count; value++) {
        if (value->type == SQL_INTEGER || value->type == SQL_BOOLEAN)
            value->integer = row_int(row);
        else
            bytes += (value->text = row_str(row)).len;
    }
    columns_add_row(columns, (SqlArgs){shape->prototypes, shape->count});
    return bytes;
}

static void flush(Move *move, const char *table, Columns *columns, bool is_last)
{
    int64_t count = (int64_t)columns->row_count;
    postgres_insert(move->to, table, columns, "");
    /* Waiting for it keeps the rest from piling up in memory. */
    db_query_int(move->to, "SELECT 1", NO_ARGS, 0);
    if (!db_has_failed(move->to) && !db_has_failed(move->from))
        move->options.on_rows(move->options.context, table, count, is_last);
}

static void copy_table(Move *move, const char *source, const char *table)
{
    Shape shape = shape_of(move, table);
    if (db_has_failed(move->to))
        return;
    sql_add(&shape.select, " FROM %s", source);
    Columns columns = {0};
    size_t bytes = 0;
    for (Rows rows = db_query_built(move->from, &shape.select);
         !db_has_failed(move->to) && rows_next(&rows);) {
        bytes += add_row(&columns, &shape, &rows);
        if (columns.row_count == ROWS_AT_ONCE || bytes >= BYTES_AT_ONCE) {
            flush(move, table, &columns, false);
            bytes = 0;
        }
    }
    flush(move, table, &columns, true);
    if (shape.nullable.len)
        bulk_run_text(move->to,
                      arena_printf(&move->arena, "UPDATE %s SET %s = NULL WHERE %s = '%lld'", table,
                                   shape.nullable.ptr, shape.nullable.ptr, (long long)TIME_NONE));
}

/* The whole store. */

static bool is_listed(Str name)
{
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        if (str_eq(name, str_from(tables[i].name)))
            return true;
    return false;
}

static bool prepare_source(Move *move, const DataDir *dir, Error *err)
{
    if (!sqlite_open(dir->store_path, DB_WRITE, &move->from, err) ||
        !schema_prepare(move->from, err))
        return false;
    Db *db = move->from;
    Error problem = {0};
    db_begin(db, TIME_NEVER);
    for (Rows rows = db_query(db,
                              "SELECT name FROM sqlite_schema"
                              " WHERE type = 'table' AND name NOT LIKE 'sqlite_stat%'",
                              NO_ARGS);
         rows_next(&rows);) {
        Str name = row_str(&rows);
        if (!is_listed(name))
            error_set(&problem, ERR_UNSUPPORTED, "it has a table that cannot be moved: %.*s",
                      STR_ARG(name));
    }
    db_fail(db, &problem);
    deliveries_recover(db);
    return db_end(db, err);
}

/* A node may have been started on it, and so have given it keys. */
static void prepare_target(Move *move)
{
    Db *db = move->to;
    postgres_migrate(db, move->schema);
    db_send(db, "LOCK keys, tenants, events, dead_letters IN EXCLUSIVE MODE", NO_ARGS);
    Error err = {0};
    if (is_used(db))
        error_set(&err, ERR_CONFLICT,
                  "schema %s is not empty. If this store has been moved already, there is nothing "
                  "to do; to move it again, drop that schema",
                  move->schema.ptr);
    db_fail(db, &err);
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        if (tables[i].target)
            bulk_run_text(db, arena_printf(&move->arena, "DELETE FROM %s", tables[i].target));
}

static void continue_sequences(Move *move)
{
    Seq last_seq = schema_last_seq(move->from);
    LaneId last_lane = db_query_int(
        move->from, "SELECT seq FROM sqlite_sequence WHERE name = 'destinations'", NO_ARGS, 0);
    db_send(move->to,
            "SELECT setval('history', $1 + 1, false),"
            " setval(pg_get_serial_sequence('destinations', 'lane'), $2 + 1, false)",
            ARGS(SQL_INT(last_seq), SQL_INT(last_lane)));
}

static bool copy_all(Move *move, Error *err)
{
    db_begin(move->from, TIME_NEVER);
    db_begin(move->to, clock_monotonic() + MOVE_TIMEOUT);
    prepare_target(move);
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        if (tables[i].target)
            copy_table(move, tables[i].rows ? tables[i].rows : tables[i].name, tables[i].target);
    db_send(move->to,
            "INSERT INTO events_by_destination SELECT value, tenant_id, time, id, seq"
            " FROM events, json_array_elements_text(nullif(matched_ids, '')::json)"
            " WHERE length(tenant_id) > 0",
            NO_ARGS);
    if (!move->options.is_trial) /* A sequence is not rolled back. */
        continue_sequences(move);

    Error unread = {0};
    if (!db_end(move->from, &unread))
        error_wrap(&unread, "cannot read the embedded store");
    db_fail(move->to, &unread);
    bool rolls_back = move->options.is_trial && !db_has_failed(move->to);
    if (rolls_back)
        db_fail(move->to, &(Error){.kind = ERR_CONFLICT});
    return db_end(move->to, err) || rolls_back;
}

bool move_store(const DataDir *from, PostgresOptions to, MoveOptions options, Error *err)
{
    Move move = {.options = options};
    bool ok = (prepare_source(&move, from, err) ||
               fail_within(err, "cannot open %s", from->store_path)) &&
              connect_target(&move, to, err) && copy_all(&move, err);
    end_move(&move);
    return ok;
}
