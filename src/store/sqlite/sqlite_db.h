/* sqlite_db.h: a Db on SQLite. Statements for it alone may also mark parameters with "?". */
#pragma once

#include "store/sql/db.h"

#include <sqlite3.h>

typedef enum { DB_READ, DB_WRITE } DbAccess;

MUST_USE bool sqlite_open(const char *path, DbAccess access, Db **out, Error *err);
/* For a brief look at a file, by its absolute path, that leaves no trace beside it. */
MUST_USE bool sqlite_open_to_look(const char *path, Db **out, Error *err);
sqlite3 *sqlite_handle(Db *db);
sqlite3_file *sqlite_main_file(Db *db);
/* Outside a transaction: runs pragmas and the like. */
MUST_USE bool sqlite_configure(Db *db, const char *script, Error *err);
/* Outside a transaction: adds another file, read-only, under that name. */
MUST_USE bool sqlite_attach(Db *db, const char *path, const char *name, Error *err);
/* Outside a transaction: folds the log into the file, and cuts it to nothing. */
MUST_USE bool sqlite_empty_log(Db *db, Error *err);
void sqlite_run_script(Db *db, const char *script); /* Inside one. */
