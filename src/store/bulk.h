/* bulk.h: loads another system's records into a store, many at a time. Servers may be using it.
 * A call that writes can be made again with the same records to no effect. Each is one commit,
 * except that history is stored in parts, each event whole.
 * Threads: one at a time; every call blocks. */
#pragma once

#include "store/store.h"

#define REASON_NEVER_ATTEMPTED STR("never_attempted")
#define REASON_ON_HOLD STR("import_not_finalized")

typedef struct Bulk Bulk;

/* From now on, any that was begun earlier on this store fails with ERR_CONFLICT. */
MUST_USE bool bulk_begin(Store *store, Bulk **out, Error *err);
void bulk_free(Bulk *bulk); /* NULL is fine. */

/* Notes: what a loader must remember from one run to the next, as text by subject and key. */

/* The store's own: once anything has been loaded, a key for each tenant that has been erased. */
#define NOTES_ON_ERASED STR("erased")

Str notes_alias(Arena *arena, Str id); /* Notes outlive an erasure, so they hold this for an id. */
MUST_USE bool notes_read(Store *store, Str subject, Arena *arena, StrMap *notes, Error *err);
/* An empty value removes its key. */
MUST_USE bool bulk_write_notes(Bulk *bulk, Str subject, StrMap notes, Error *err);

/* Tenants. */

typedef struct {
    Tenant tenant; /* As for store_save_tenant(). */
    bool is_deleted;
    LaneList removed;
    Destination *saved; /* After the removals. */
    size_t saved_count;
} TenantRevision;

/* With those notes. Fails with ERR_CONFLICT if one of them is no longer at its version. */
MUST_USE bool bulk_revise_tenants(Bulk *bulk, const TenantRevision *revisions, size_t count,
                                  Str subject, StrMap notes, Error *err);

/* It has only its ids, type and lane. For a tenant with no destination, only the tenant id. */
typedef void DestinationVisitor(void *context, const Destination *destination);

MUST_USE bool bulk_visit_destinations(Bulk *bulk, DestinationVisitor *visit, void *context,
                                      Error *err);

/* History. */

/* An event is known by its tenant, id and time, and an attempt by its event and id. */
typedef struct {
    Event event;     /* Gets its seq. */
    Attempt attempt; /* None if its id is empty. Gets the lane that the stored event went to. */
} HistoryRecord;

typedef struct {
    int64_t events, attempts;
} HistoryCount;

/* Stores what is not there yet, and adds that to the count. A delivery ends as its latest attempt
 * did, or else as never attempted. */
MUST_USE bool bulk_add_history(Bulk *bulk, HistoryRecord *records, size_t count,
                               HistoryCount *added, Error *err);

/* Retries. */

/* It applies only to a delivery that this failure ended, and that nothing has touched since. */
typedef struct {
    Seq event;
    LaneId lane;
    Micros failed_at, due;
} PlannedRetry;

/* One that is on hold shows as retrying, and is not sent. Each adds those it applied to *count. */
MUST_USE bool bulk_hold_retries(Bulk *bulk, const PlannedRetry *retries, size_t retry_count,
                                int64_t *count, Error *err);
MUST_USE bool bulk_release_retries(Bulk *bulk, const PlannedRetry *retries, size_t retry_count,
                                   int64_t *count, Error *err);
MUST_USE bool bulk_end_holds(Bulk *bulk, Error *err); /* They are failed deliveries again. */
