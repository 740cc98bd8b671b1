/* bulk.h: PostgreSQL's part of store/bulk.h, and what a move into it has in common with that.
 * Each runs in the caller's transaction. */
#pragma once

#include "store/postgres/wire.h"
#include "store/sql/bulk_ops.h"

extern const BulkOps postgres_bulk;

void postgres_draw_seqs(Store *store, Db *db, Seq *seqs, size_t count);
void postgres_insert(Db *db, const char *table, Columns *rows); /* And empties them. */
