/* from_outpost.h: copies a live Outpost into a store, and catches up with it on each later run.
 * docs/importing.md says what a run does. It only reads the source, and may be killed at any time.
 * Threads: one; every call blocks, and shows its progress on standard error. */
#pragma once

#include "destinations/registry.h"
#include "import/outpost/source.h"
#include "store/bulk.h"

typedef struct {
    int64_t added, changed, deleted;
    int64_t kept; /* Changed in Outpost, but deleted or changed later in Postern. */
} ChangeCount;

typedef struct {
    ChangeCount tenants, destinations;
    HistoryCount in_source, added;
    int64_t damaged_rows, erased_rows, foreign_rows; /* Left out; the last of other deployments. */
    struct {
        int64_t in_source;
        int64_t taken;    /* Held or, when finalizing, released. */
        int64_t unlogged; /* Outpost's log has no attempt to take the payload from. */
    } retries;
} ImportSummary;

/* Fails unless the source can be read. Call it before a store is made with the same settings. */
MUST_USE bool outpost_check(const OutpostSource *source, Error *err);
/* Fills in only what is `in_source`. */
MUST_USE bool outpost_measure(const OutpostSource *source, ImportSummary *summary, Error *err);

typedef struct {
    const OutpostSource *source;
    const Registry *registry;
    Store *store;
    bool finalize;
} ImportOptions;

MUST_USE bool outpost_import(ImportOptions options, ImportSummary *summary, Error *err);

/* For a server that is starting: warns if an import has yet to be finalized, or if the database,
 * which may be empty text, holds an Outpost's data and none has been made. */
void outpost_warn_if_unimported(Store *store, Str postgres_url);
