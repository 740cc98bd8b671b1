/* schema.h: Postern's own schema in a PostgreSQL database, and the migrations that lead to it. */
#pragma once

#include "store/sql/db.h"

/* One for each deployment. It needs quoting, but never escaping. */
Str postgres_schema_name(Arena *arena, Str deployment_id);

/* 0 if there is none yet. A server that is unfit, or a newer schema, fails the transaction. */
size_t postgres_schema_version(Db *db, Str schema_name);

/* In the caller's transaction, which other nodes that are starting then wait for. A schema newer
 * than this version fails it. */
void postgres_migrate(Db *db, Str schema_name);
