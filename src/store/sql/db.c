#include "store/sql/db.h"

void db_close(Db *db)
{
    if (db)
        db->driver->close(db);
}

void db_begin(Db *db, Micros deadline)
{
    db->driver->begin(db, deadline);
}

bool db_has_failed(const Db *db)
{
    return db->failure.kind != ERR_NONE;
}

void db_fail(Db *db, const Error *err)
{
    if (!db_has_failed(db))
        db->failure = *err;
}

bool db_end(Db *db, Error *err)
{
    db->driver->end(db, !db_has_failed(db));
    db->is_routine = false;
    if (!db_has_failed(db))
        return true;
    *err = db->failure;
    db->failure.kind = ERR_NONE;
    return false;
}

static Rows start_query(Db *db, const char *sql, bool is_static, SqlArgs args)
{
    return (Rows){db, db_has_failed(db) ? NULL : db->driver->query(db, sql, is_static, args), 0};
}

Rows db_query(Db *db, const char *sql, SqlArgs args)
{
    return start_query(db, sql, true, args);
}

Rows db_query_built(Db *db, const Sql *sql)
{
    return start_query(db, sql->text.ptr, false, (SqlArgs){sql->values, sql->count});
}

int64_t db_query_int(Db *db, const char *sql, SqlArgs args, int64_t if_no_row)
{
    Rows rows = db_query(db, sql, args);
    return rows_next(&rows) ? row_int(&rows) : if_no_row;
}

int db_run(Db *db, const char *sql, SqlArgs args)
{
    Rows rows = db_query(db, sql, args);
    rows_next(&rows);
    return db_has_failed(db) ? 0 : db->driver->changes(db, rows.cursor);
}

void db_send(Db *db, const char *sql, SqlArgs args)
{
    Rows rows = db_query(db, sql, args);
    if (!db->driver->is_pipelined)
        rows_next(&rows);
}

bool rows_next(Rows *rows)
{
    rows->column = 0;
    return !db_has_failed(rows->db) && rows->db->driver->next(rows->db, rows->cursor);
}

int64_t row_int(Rows *rows)
{
    return rows->db->driver->integer(rows->cursor, rows->column++);
}

Str row_str(Rows *rows)
{
    return rows->db->driver->text(rows->cursor, rows->column++);
}

Str row_copy(Rows *rows, Arena *arena)
{
    return arena_copy(arena, row_str(rows));
}
