/* schema.h: the tables of the store's main file, and the migrations that lead to them. */
#pragma once

#include "store/sqlite/sqlite_db.h"

/* 0 for an empty file. It fails for one that is newer, or is not a Postern store. */
MUST_USE bool schema_read_version(Db *db, size_t *version, Error *err);

/* Prepares the writing connection, and brings the file up to this version. One that is newer, or
 * is not a Postern store, is refused without a write. */
MUST_USE bool schema_prepare(Db *db, Error *err);

/* Has a backup take a new id when it is restored, so that no index file passes for its own. */
MUST_USE bool schema_mark_as_copy(Db *db, Error *err);

/* The highest seq ever used. Events and attempts draw on one sequence, so an attempt always comes
 * after its event, and one number says how far the indexes have got. */
Seq schema_last_seq(Db *db);
