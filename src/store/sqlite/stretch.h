/* stretch.h: puts a stretch of the store's events and attempts into every index.
 * Threads: whichever has the indexer's connection. */
#pragma once

#include "store/sqlite/sqlite_db.h"

/* taken_at is null for an event with no delivery, which does not use up its id. */
#define LOOKUPS_LAYOUT                                                            \
    "CREATE TABLE events_by_id (id, tenant_id, seq, taken_at,"                    \
    "  PRIMARY KEY (id, tenant_id, seq)) WITHOUT ROWID;"                          \
    "CREATE TABLE attempts_by_id (id, seq, PRIMARY KEY (id, seq)) WITHOUT ROWID;" \
    "CREATE TABLE attempts_by_event (event, seq, PRIMARY KEY (event, seq)) WITHOUT ROWID;"

/* All of it, with the watermark, or none. `after` must be the watermark. */
MUST_USE bool stretch_index(Db *db, Seq after, Seq last, Error *err);
