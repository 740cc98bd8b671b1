/* builder.h: statements built from parts. Users' values only ever become parameters. */
#pragma once

#include "base/buf.h"
#include "store/query.h"

typedef struct {
    enum { SQL_INTEGER, SQL_BOOLEAN, SQL_TEXT, SQL_BYTES } type;
    bool is_array; /* Of that type, in `text`, already in the driver's own format. */
    union {
        int64_t integer;
        Str text;
    };
} SqlValue;

#define SQL_INT(value) ((SqlValue){SQL_INTEGER, .integer = (int64_t)(value)})
#define SQL_BOOL(value) ((SqlValue){SQL_BOOLEAN, .integer = (value)})
#define SQL_STR(value) ((SqlValue){SQL_TEXT, .text = (value)})
#define SQL_BLOB(value) ((SqlValue){SQL_BYTES, .text = (value)})

typedef struct {
    const SqlValue *values;
    size_t count;
} SqlArgs;

#define ARGS(...) \
    ((SqlArgs){(SqlValue[]){__VA_ARGS__}, sizeof((SqlValue[]){__VA_ARGS__}) / sizeof(SqlValue)})
#define NO_ARGS ((SqlArgs){0})

/* Start one as {.arena = arena}. */
typedef struct {
    Arena *arena;
    Str text;
    SqlValue *values;
    size_t count;
} Sql;

void sql_add(Sql *sql, const char *format, ...) PRINTF_LIKE(2, 3);
void sql_add_value(Sql *sql, SqlValue value);

/* Adds " AND column IN (...)", unless the list is empty. */
void sql_require_one_of(Sql *sql, const char *column, StrList list);

/* The columns that hold a Position. With no `seq`, time and id are enough. */
typedef struct {
    const char *time, *id, *seq;
} SortColumns;

/* Adds the page's start as a condition, then its order and a limit of one row more than it holds.
 */
void sql_add_page(Sql *sql, SortColumns columns, const PageRequest *page);
