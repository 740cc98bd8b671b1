/* store.h: the truth about tenants, events and deliveries. Nothing above it knows the back end.
 * Threads: any. store_submit() and store_is_writable() return at once; everything else blocks, so
 * it belongs on a worker. A store that cannot be reached or written gives ERR_UNAVAILABLE. */
#pragma once

#include "base/chore.h"
#include "store/change.h"
#include "store/query.h"

#define STORE_RETRY_DELAY MILLIS(250) /* Before what it has failed to do is asked again. */
#define ROLLUP_BATCH_CHANGES 1024     /* Fewer rows than this are quick to read from the log. */

typedef struct Store Store;
typedef void WaitingLaneVisitor(void *context, LaneRef lane, Micros due);

typedef struct {
    enum { SAVE_TENANT, DELETE_TENANT, SAVE_DESTINATION, DELETE_DESTINATION } kind;
    const Tenant *tenant;
    const Destination *destination;
    const Event *notice; /* Optional: an operator event, stored with it. */
    LaneId *saved_lane;  /* Out, for SAVE_DESTINATION. */
} TenantEdit;

typedef enum {
    NEWS_LEASE_BEGUN, /* This node is about to hold a lease, where it had none. */
    NEWS_RECONNECTED, /* Deliveries may be waiting that nobody has been told of. */
} StoreNews;

/* Called on the store's own thread. It must not block. */
typedef struct {
    void (*on_news)(void *context, StoreNews news);
    void *context;
} StoreWatcher;

typedef struct {
    bool found_expired;
    int64_t deliveries;    /* That went back to waiting. */
    Micros next_expiry_in; /* Of any node's lease, or TIME_NEVER. */
} Adoption;

struct RosterMember;
struct RosterEntry;

/* What a back end adds if several nodes can use it at once. */
typedef struct {
    void (*watch)(Store *, StoreWatcher);
    bool (*still_holds)(Store *, const Delivery *);
    bool (*adopt)(Store *, Adoption *, Error *);
    bool (*retire)(Store *, Error *);
    /* See roster.h. */
    bool (*join)(Store *, const struct RosterMember *, Error *);
    void (*leave)(Store *);
    bool (*list_nodes)(Store *, Arena *, struct RosterEntry **, size_t *, Error *);
} SharingOps;

/* What a back end provides. The functions below say what each must do. */
typedef struct {
    void (*close)(Store *);
    bool (*is_writable)(Store *);
    void (*submit)(Store *, Change *);
    bool (*visit_waiting_lanes)(Store *, WaitingLaneVisitor *, void *, Error *);
    bool (*load_events)(Store *, const Seq *, size_t, SharedEvent **, Error *); /* Or NULL. */
    bool (*request_retry)(Store *, const Event *, const Destination *, Micros, Error *);
    bool (*post_notice)(Store *, const Event *, Error *);
    bool (*load_tenants)(Store *, StrList, Tenant **, Error *);
    /* *applied is false, and nothing changes, if the tenant is at another version. */
    bool (*edit_tenant)(Store *, const TenantEdit *, bool *applied, Error *);
    bool (*list_tenants)(Store *, const TenantQuery *, Arena *, TenantPage *, Error *);
    bool (*list_events)(Store *, const LogQuery *, Arena *, EventPage *, Error *);
    bool (*list_attempts)(Store *, const LogQuery *, Arena *, AttemptPage *, Error *);
    const SharingOps *sharing; /* Or NULL. */
} StoreOps;

struct Store {
    const StoreOps *ops;
    atomic_bool is_low_on_space; /* Then events are refused, so that deliveries can go on. */
    Chore cleaning, disk_check;  /* Nudged by every change, if they have been started. */
    Chore rolling_up;            /* Nudged by every ROLLUP_BATCH_CHANGES of them. */
    atomic_uint changes;
};

void store_close(Store *store); /* Finishes what was submitted first. NULL is fine. */
/* False from a failed commit until one succeeds. The store keeps trying by itself. */
bool store_is_writable(Store *store);
bool store_takes_events(Store *store); /* It is writable, and has the space. */

/* Deliveries. */

/* Completes `done` once the change is on disk, or has failed. */
void store_submit(Store *store, Change *change, Op *done);
/* Visits each lane that has waiting deliveries, with its earliest due time; and JOBS_LANE if any
 * job is running. */
MUST_USE bool store_visit_waiting_lanes(Store *store, WaitingLaneVisitor *visit, void *context,
                                        Error *err);
/* Only for one that is not shared. Gives a reference for each seq, or NULL if it has been removed.
 * There is at least one. They are in order, and may repeat. */
MUST_USE bool store_load_events(Store *store, const Seq *seqs, size_t count, SharedEvent **out,
                                Error *err);
/* Owes the pair one manual attempt, due now, whatever state its delivery is in. One that is blocked
 * just keeps its turn, and one that has ended waits for the head of its ordering key.
 * Fails with ERR_NOT_FOUND if the event has been removed. */
MUST_USE bool store_request_retry(Store *store, const Event *event, const Destination *destination,
                                  Micros now, Error *err);

/* Leaves an operator event waiting in OPERATOR_LANE. */
MUST_USE bool store_post_notice(Store *store, const Event *notice, Error *err);

/* Sharing. A node holds deliveries on a lease, which the store renews for as long as it can. */

bool store_is_shared(const Store *store);
void store_watch(Store *store, StoreWatcher watcher); /* Only for one that is shared. */
/* From memory. If not, another node may have it by now: put it back rather than send it. */
bool store_still_holds(Store *store, const Delivery *delivery);
/* Whatever is held on a lease that has ended goes back to waiting. */
MUST_USE bool store_adopt(Store *store, Adoption *adoption, Error *err);
/* Only for one that is shared. Commits what was submitted, then ends this node's lease. */
MUST_USE bool store_retire(Store *store, Error *err);

/* Tenants. Each write takes the Tenant that it was decided on, and fails with ERR_CONFLICT if that
 * is no longer the stored version: load it again and decide again. */

/* Gives a Tenant, for the caller to release, even when none exists. */
MUST_USE bool store_load_tenant(Store *store, Str id, Tenant **out, Error *err);
/* The same for each of these distinct ids, in one go. So that memory is bounded, a large tenant is
 * left NULL unless it is asked for alone. After a failure all are NULL. */
MUST_USE bool store_load_tenants(Store *store, StrList ids, Tenant **out, Error *err);
/* Writes its id, metadata, controls, epoch and times; creates it if its version is 0. */
MUST_USE bool store_save_tenant(Store *store, const Tenant *tenant, Error *err);
MUST_USE bool store_delete_tenant(Store *store, const Tenant *tenant, Error *err);
/* Creates it if it has no lane, and gives it one. Writes the tenant's epoch too. Both of these take
 * an operator event to store in the same commit, or NULL. */
MUST_USE bool store_save_destination(Store *store, const Tenant *tenant, Destination *destination,
                                     const Event *notice, Error *err);
MUST_USE bool store_delete_destination(Store *store, const Tenant *tenant,
                                       const Destination *destination, const Event *notice,
                                       Error *err);

/* Lists. Results are in the arena, in the direction of travel. */

MUST_USE bool store_list_tenants(Store *store, const TenantQuery *query, Arena *arena,
                                 TenantPage *page, Error *err);
MUST_USE bool store_list_events(Store *store, const LogQuery *query, Arena *arena, EventPage *page,
                                Error *err);
MUST_USE bool store_list_attempts(Store *store, const LogQuery *query, Arena *arena,
                                  AttemptPage *page, Error *err);
