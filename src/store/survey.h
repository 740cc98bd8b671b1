/* survey.h: how deliveries stand across all tenants. It reads no history.
 * Threads: any; every call blocks. */
#pragma once

#include "store/store.h"

typedef struct {
    int64_t held, waiting, blocked;
    int64_t due;               /* Of those that are waiting. */
    Micros oldest_accepted_at; /* Or TIME_NONE. */
} Backlog;

/* Stops counting each kind once there are `enough`. */
MUST_USE bool survey_backlog(Store *store, int64_t enough, Backlog *backlog, Error *err);

typedef enum {
    TROUBLE_PARKED,  /* Its circuit breaker is open. The longest so comes first. */
    TROUBLE_FAILING, /* Its latest attempt failed, within a day. The longest streak comes first. */
    TROUBLE_BEHIND,  /* Neither paused nor parked, it has work overdue. The latest comes first. */
    TROUBLE_KINDS,
} Trouble;

#define WORST_LANES 10

typedef struct {
    LaneRef lane;
    Micros since;
    int64_t failures; /* In a row. */
} TroubledLane;

typedef struct {
    TroubledLane worst[WORST_LANES];
    size_t count;
    int64_t total;
} TroubledLanes;

/* Its cost grows with the lanes that have work or have ever failed, and not with their backlogs. */
MUST_USE bool survey_trouble(Store *store, Trouble trouble, Arena *arena, TroubledLanes *found,
                             Error *err);
