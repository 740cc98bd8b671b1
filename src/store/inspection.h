/* inspection.h: looks at a store without changing it, whether or not a server is using it. Each
 * blocks, and fails for whatever would keep a server from opening that store. */
#pragma once

#include "store/postgres/postgres_store.h"
#include "store/sqlite/data_dir.h"

typedef struct {
    bool exists;
    bool needs_rekey;

    /* Of PostgreSQL only. */
    bool can_lose_commits; /* In a power cut. */
    Micros clock_ahead;    /* Of this machine's. */
} StoreFacts;

MUST_USE bool sqlite_store_inspect(const DataDir *dir, EncryptionSecrets secrets, StoreFacts *facts,
                                   Error *err);
MUST_USE bool postgres_store_inspect(PostgresOptions options, StoreFacts *facts, Error *err);
