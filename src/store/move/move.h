/* move.h: copies an embedded store, with all its waiting work, into an empty one on PostgreSQL.
 * Neither needs a secret: what is sealed stays sealed, and its keys go with it. Each call blocks.
 */
#pragma once

#include "store/postgres/postgres_store.h"
#include "store/sqlite/data_dir.h"

/* Whether the first holds anything while the second does not. It changes neither. */
MUST_USE bool move_is_due(const DataDir *from, PostgresOptions to, bool *is_due, Error *err);

typedef struct {
    bool is_trial; /* It goes through it all, and then commits nothing. */
    /* Called as a table's rows are copied, and once more after the last. */
    void (*on_rows)(void *context, const char *table, int64_t more, bool is_over);
    void *context;
} MoveOptions;

/* The caller holds the folder's lock. It is one commit, so if it fails it has moved nothing. */
MUST_USE bool move_store(const DataDir *from, PostgresOptions to, MoveOptions options, Error *err);
