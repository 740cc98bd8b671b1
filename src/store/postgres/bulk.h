/* bulk.h: PostgreSQL's part of store/bulk.h. Each runs in the caller's transaction. */
#pragma once

#include "store/sql/bulk_ops.h"

extern const BulkOps postgres_bulk;

void postgres_draw_seqs(Store *store, Db *db, Seq *seqs, size_t count);
