/* inspect.h: a look at a store in PostgreSQL; see store/inspection.h. It blocks. */
#pragma once

#include "store/inspection.h"
#include "store/postgres/postgres_store.h"

MUST_USE bool postgres_store_inspect(PostgresOptions options, StoreFacts *facts, Error *err);
