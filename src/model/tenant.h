/* tenant.h: a tenant with all of its destinations, as they were at one moment.
 * Threads:   a Tenant never changes once loaded, so any thread may share it.
 * Ownership: counted references. To edit, copy the struct and save the copy. */
#pragma once

#include "model/controls.h"

#include <stdatomic.h>

/* A destination's queue. Never reused, even by a new destination with the same id. */
typedef int64_t LaneId;

/* Lanes of Postern's own, whose tenant id is empty. Only the first has deliveries. */
#define OPERATOR_LANE (-1) /* Operator events. */
#define JOBS_LANE (-2)     /* Due when a replay or a cancellation has work to do. */
#define WATCH_LANE 0       /* Due when a node's lease may have ended. */

typedef struct {
    const LaneId *ids;
    size_t count;
} LaneList;

/* The tenant id says whose turn the lane takes. It is borrowed. */
typedef struct {
    LaneId id;
    Str tenant_id;
} LaneRef;

typedef struct {
    LaneId lane;     /* 0 until it is stored. */
    int64_t version; /* Grows with every change. */
    Str id, tenant_id, type;
    StrList topics;
    Json *filter; /* A non-empty object, or NULL. */
    StrMap config, credentials, delivery_metadata, metadata;
    Micros created_at, updated_at;
    Micros disabled_at;       /* TIME_NONE while enabled. */
    int64_t enablings;        /* How often it has been enabled again. */
    const Controls *controls; /* Or NULL. */
    /* The circuit breaker's, or 0. They are not saved with the rest. */
    Micros parked_at, recovered_at;
} Destination;

typedef struct {
    atomic_int references;
    size_t size; /* Of the one allocation that holds all of it. */
    Str id;
    int64_t version; /* Grows with every change to it or its destinations. 0: no such tenant. */
    /* Grows with every change to what may be sent, and when. A delivery that became held in another
     * epoch is put back. */
    int64_t epoch;
    const Controls *controls; /* Or NULL. */
    StrMap metadata;
    Micros created_at, updated_at;
    Destination *destinations; /* Oldest first. */
    size_t destination_count;
} Tenant;

Tenant *tenant_new(Str id); /* One that does not exist. */
/* Borrows nothing from the draft, all of whose parts but its text must be writable. */
Tenant *tenant_from_draft(Tenant *draft);
Tenant *tenant_retain(Tenant *tenant);
void tenant_release(Tenant *tenant); /* NULL is fine. */

const Destination *tenant_find_destination(const Tenant *tenant, Str id);
const Destination *tenant_find_lane(const Tenant *tenant, LaneId lane);

/* The sorted union of its destinations'. */
StrList tenant_topics(Arena *arena, const Tenant *tenant);

/* Leaves out what only matching and the API look at. */
Destination destination_copy_for_sending(Arena *arena, const Destination *destination);

static inline bool tenant_exists(const Tenant *tenant)
{
    return tenant->version != 0;
}

static inline bool destination_is_disabled(const Destination *destination)
{
    return destination->disabled_at != TIME_NONE;
}
