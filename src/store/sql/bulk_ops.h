/* bulk_ops.h: what a back end provides for store/bulk.h, and what the parts of that share. */
#pragma once

#include "store/bulk.h"
#include "store/sql/sql_store.h"

struct BulkOps {
    /* $1 is a JSON array of [id, tenant_id, time]. Gives, for each event that is stored, its place
     * in that array and then its seq, matched_ids and lanes. */
    const char *find_events;
    /* $1 is a JSON array of events' seqs. Gives the event, lane, time and id of their attempts. */
    const char *find_attempts;
    /* These are for a transaction that writes. */
    /* Finds a note by its subject and value, and keeps it from changing until the commit. */
    const char *pin_note;
    void (*add_events)(Db *, const Event *, size_t count);
    void (*add_attempts)(Db *, const Attempt *, size_t count);
};

struct Bulk {
    SqlStore *sql;
    Arena arena;
    Str run; /* Tells this one from any other. */
};

/* As sql_store_begin() and sql_store_write(), with time for much more work. */
MUST_USE Db *bulk_begin_reading(SqlStore *sql, Error *err);
MUST_USE bool bulk_write(Bulk *bulk, SqlWork *work, void *arg, Error *err);

/* For statements whose values are all numbers or Postern's own words, and so can be in the text. */
Rows bulk_query_text(Db *db, Str text);
void bulk_run_text(Db *db, Str text);
