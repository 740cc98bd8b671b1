/* removal.h: what a back end provides so that history can be removed from it.
 * Threads: the cleaner's, unless said otherwise. The functions block. */
#pragma once

#include "store/sql/db.h"
#include "store/store.h"

/* What a row and its index entries are taken to need, beside their text of unbounded size. */
#define EVENT_OVERHEAD "700"
#define ATTEMPT_OVERHEAD "600"
/* Or a batch of large events could run past its deadline every time. */
#define MAX_BATCH_BYTES ((int64_t)MIB(128))

typedef struct {
    Seq *items;
    size_t count;
} SeqList;

typedef struct {
    int64_t bytes;
    /* If some have yet to be counted, how soon to measure again. Otherwise TIME_NEVER. */
    Micros again_in;
} Usage;

typedef enum { KEEP_UNFINISHED, DROP_UNFINISHED } Unfinished;

typedef struct {
    size_t batch_events;     /* How many are best removed at once. */
    const char *event_bytes; /* An estimate for the event `e`, with its attempts. */
    /* Joins the events, as `e`, to their order by (tenant_id, time, id, seq), as `i`. */
    const char *events_by_tenant;

    bool (*measure)(Store *, Usage *, Error *);
    /* Optional: has the indexes take in all that was committed. */
    bool (*catch_up)(Store *, Error *);
    /* Removes the events, given in order, and all that refers to them. It passes over any that is
     * in use meanwhile, and adds how many those were to *spared. */
    bool (*remove)(Store *, SeqList events, Unfinished, size_t *spared, Error *);
    /* In a writing transaction, on any thread: deletes the tenant's held deliveries, so that their
     * outcomes are not recorded. Returns a seq that parts all earlier rows from all later ones. */
    Seq (*cut_off)(Db *, Str tenant_id);
    /* Optional: clears what was removed out of the logs. It fails while they are being read. */
    bool (*empty_logs)(Store *, Error *);
} RemovalOps;
