#include "store/postgres/batch/parts.h"

Rows batch_send(Batch *batch, const char *sql, Columns *columns, SqlArgs more)
{
    Rows rows = {0};
    if (columns->row_count)
        rows = db_query(batch->db, sql, columns_args(columns, more));
    columns_free(columns);
    return rows;
}

Rows batch_ask_seqs(Db *db, size_t count)
{
    return db_query(db, "SELECT nextval('history') FROM generate_series(1, $1)",
                    ARGS(SQL_INT(count)));
}

Item *batch_next_item(Batch *batch, Rows *rows)
{
    return rows->cursor && rows_next(rows) ? &batch->items[row_int(rows)] : NULL;
}

void batch_add_delivery(Batch *batch, Seq event, LaneId lane, NextState state, Stamp stamp)
{
    columns_add_row(&batch->deliveries, ARGS(SQL_INT(event), SQL_INT(lane), SQL_INT(state.due),
                                             SQL_INT(state.attempts), SQL_INT(state.manual_retries),
                                             SQL_INT(stamp.owner), SQL_INT(stamp.ticket)));
}

/* In the select list, unnest() streams. In FROM it would first copy each array aside. */
void batch_insert(Batch *batch, const char *table, Columns *columns, const char *on_conflict)
{
    Sql sql = {.arena = &batch->arena};
    sql_add(&sql, "INSERT INTO %s SELECT unnest($1)", table);
    for (size_t i = 2; i <= columns->column_count; i++)
        sql_add(&sql, ", unnest($%zu)", i);
    sql_add(&sql, " %s", on_conflict);
    batch_send(batch, sql.text.ptr, columns, NO_ARGS);
}
