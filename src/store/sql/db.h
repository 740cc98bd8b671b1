/* db.h: one connection to an SQL database, for one thread at a time. Parameters are $1, $2 and so
 * on, first used in that order.
 *
 * Statements run between db_begin() and db_end(). The first failure sticks: later statements do
 * nothing and find no rows, and db_end() rolls back and reports it. So code in between need not
 * check each step, but must not act on what it read until db_end() has said yes. */
#pragma once

#include "base/error.h"
#include "store/sql/builder.h"

#define NEWER_SCHEMA_FORMAT \
    "the store has schema version %zu, which is newer than this binary's %zu: run a newer Postern"

typedef struct Db Db;
typedef struct Cursor Cursor;

/* What a driver provides. It reports failures with db_fail(), after which only end() is called. */
typedef struct {
    void (*close)(Db *);
    bool (*is_usable)(Db *); /* Between transactions, without blocking. */
    void (*begin)(Db *, Micros deadline);
    void (*end)(Db *, bool commit);
    Cursor *(*query)(Db *, const char *sql, bool is_static, SqlArgs);
    bool (*next)(Db *, Cursor *);
    int (*changes)(Db *, Cursor *);
    int64_t (*integer)(Cursor *, int column);
    Str (*text)(Cursor *, int column);
    bool is_pipelined; /* A statement runs even if nobody asks for its rows. */
} DbDriver;

struct Db {
    const DbDriver *driver;
    Error failure;
    /* For the rest of this transaction: its statements run often, each always with the same types,
     * and one plan suits all arguments. */
    bool is_routine;
};

void db_close(Db *db); /* NULL is fine. */

/* Statements still running at the monotonic deadline fail as ERR_TIMEOUT. */
void db_begin(Db *db, Micros deadline);
void db_fail(Db *db, const Error *err); /* Does nothing if *err is empty. */
bool db_has_failed(const Db *db);
MUST_USE bool db_end(Db *db, Error *err);

/* A statement's rows. Columns are read left to right, and their text lasts until the next row. */
typedef struct {
    Db *db;
    Cursor *cursor;
    int column;
} Rows;

/* `sql` must be static, since a driver may prepare it once and know it again by its address. Text
 * in the arguments is borrowed while the statement runs. */
Rows db_query(Db *db, const char *sql, SqlArgs args);
Rows db_query_built(Db *db, const Sql *sql); /* Ends the previous such query. */
int64_t db_query_int(Db *db, const char *sql, SqlArgs args, int64_t if_no_row);
int db_run(Db *db, const char *sql, SqlArgs args);   /* Returns how many rows it changed. */
void db_send(Db *db, const char *sql, SqlArgs args); /* The same, without waiting to know. */

bool rows_next(Rows *rows);
int64_t row_int(Rows *rows); /* A null is 0. */
Str row_str(Rows *rows);
Str row_copy(Rows *rows, Arena *arena);
