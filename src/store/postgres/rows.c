#include "store/postgres/rows.h"

#include "base/json.h"
#include "store/sql/records.h"

Rows postgres_send(Db *db, const char *sql, Columns *columns, SqlArgs more)
{
    Rows rows = {0};
    if (columns->row_count)
        rows = db_query(db, sql, columns_args(columns, more));
    columns_free(columns);
    return rows;
}

/* In the select list, unnest() streams. In FROM it would first copy each array aside. */
void postgres_insert(Db *db, const char *table, Columns *columns, const char *on_conflict)
{
    if (columns->row_count == 0)
        return;
    Arena scratch = {0};
    Sql sql = {.arena = &scratch};
    sql_add(&sql, "INSERT INTO %s SELECT unnest($1)", table);
    for (size_t i = 2; i <= columns->column_count; i++)
        sql_add(&sql, ", unnest($%zu)", i);
    sql_add(&sql, " %s", on_conflict);
    postgres_send(db, sql.text.ptr, columns, NO_ARGS);
    arena_release(&scratch);
}

Rows postgres_ask_seqs(Db *db, size_t count)
{
    return db_query(db, "SELECT nextval('history') FROM generate_series(1, $1)",
                    ARGS(SQL_INT(count)));
}

void event_rows_add(EventRows *rows, Arena *scratch, const Event *event)
{
    columns_add_row(&rows->events, EVENT_ARGS(event));
    Json *ids = json_parse_own(scratch, event->matched_ids);
    assert(ids);
    JSON_EACH_ITEM(id, ids)
        columns_add_row(&rows->destinations,
                        ARGS(SQL_STR(json_str(id)), SQL_STR(event->tenant_id), SQL_INT(event->time),
                             SQL_STR(event->id), SQL_INT(event->seq)));
}

void event_rows_insert(Db *db, EventRows *rows)
{
    postgres_insert(db, "events", &rows->events, "");
    postgres_insert(db, "events_by_destination", &rows->destinations, "");
}
