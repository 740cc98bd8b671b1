#include "store/sql/builder.h"

void sql_add(Sql *sql, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    sql->text = ARENA_CONCAT(sql->arena, sql->text, arena_vprintf(sql->arena, format, args));
    va_end(args);
}

void sql_add_value(Sql *sql, SqlValue value)
{
    ARENA_APPEND(sql->arena, sql->values, sql->count, value);
    sql_add(sql, "$%zu", sql->count);
}

void sql_require_one_of(Sql *sql, const char *column, StrList list)
{
    if (list.count == 0)
        return;
    Buf marks = {0};
    for (size_t i = 0; i < list.count; i++) {
        ARENA_APPEND(sql->arena, sql->values, sql->count, SQL_STR(list.items[i]));
        buf_printf(&marks, "%s$%zu", i ? "," : "", sql->count);
    }
    sql_add(sql, " AND %s IN (%s)", column, marks.ptr);
    buf_free(&marks);
}

static void require_after(Sql *sql, SortColumns columns, const PageRequest *page)
{
    sql_add(sql, " AND (%s, %s, %s) %s (", columns.time, columns.id,
            columns.seq ? columns.seq : "0", page->ascending ? ">" : "<");
    sql_add_value(sql, SQL_INT(page->after->time));
    sql_add(sql, ", ");
    sql_add_value(sql, SQL_STR(page->after->id));
    sql_add(sql, ", ");
    sql_add_value(sql, SQL_INT(columns.seq ? page->after->seq : 0));
    sql_add(sql, ")");
}

void sql_add_page(Sql *sql, SortColumns columns, const PageRequest *page)
{
    const char *direction = page->ascending ? "ASC" : "DESC";
    if (page->after)
        require_after(sql, columns, page);
    sql_add(sql, " ORDER BY %s %s, %s %s", columns.time, direction, columns.id, direction);
    if (columns.seq)
        sql_add(sql, ", %s %s", columns.seq, direction);
    sql_add(sql, " LIMIT %zu", page->limit + 1);
}
