/* progress.h: how far deliveries have got: those of one event, or of one destination.
 * Threads: any; those that take a store block. */
#pragma once

#include "store/store.h"

/* As users know them. These numbers are stored. */
typedef enum {
    STATE_QUEUED,
    STATE_SCHEDULED,
    STATE_RETRYING,
    STATE_DELIVERED,
    STATE_FAILED,
    STATE_SKIPPED,
    STATE_CANCELLED,
    STATE_COUNT,
} DeliveryState;

DeliveryState delivery_state_of(Fate fate, int attempts, bool is_scheduled);
const char *delivery_state_name(DeliveryState state);

typedef struct {
    LaneId lane;
    Str destination_id;
    Fate fate;
    Place place; /* While its fate is FATE_WAITING, as is the next. */
    Micros due;
    Str reason;   /* Of one that ended undelivered. */
    int attempts; /* Not known for one that was delivered. */
} DeliveryProgress;

/* One for each destination that the event matched, even while that was disabled. */
MUST_USE bool progress_of_event(Store *store, const Event *event, Arena *arena,
                                DeliveryProgress **deliveries, size_t *count, Error *err);

/* *attempt is NULL if there has been none. */
MUST_USE bool progress_last_attempt(Store *store, const Event *event,
                                    const DeliveryProgress *delivery, Arena *arena,
                                    const Attempt **attempt, Error *err);

#define MOST_COUNTED_PER_LANE 100000

typedef struct {
    int64_t backlog;           /* Unfinished deliveries, up to MOST_COUNTED_PER_LANE. */
    Micros oldest_accepted_at; /* Of those that were counted, or TIME_NONE. */
    Micros last_success_at;    /* Or TIME_NONE. */
    LaneState state;
} LaneProgress;

MUST_USE bool progress_of_lane(Store *store, const Destination *destination, Arena *arena,
                               LaneProgress *progress, Error *err);
/* The unfinished deliveries of all its destinations. It may stop counting once there are `enough`.
 */
MUST_USE bool progress_count_backlog(Store *store, const Tenant *tenant, int64_t enough,
                                     int64_t *count, Error *err);
/* The same, for one destination. */
MUST_USE bool progress_count_lane(Store *store, LaneId lane, int64_t enough, int64_t *count,
                                  Error *err);
/* Those that are waiting and due, up to `enough`. */
MUST_USE bool progress_count_due(Store *store, LaneId lane, int64_t enough, int64_t *count,
                                 Error *err);
