/* lane.h: what is stored of a destination's recent past, and the gate that decides from it how many
 * deliveries may be claimed. The store applies it under the lane's lock, so the limits hold for all
 * nodes together. Pure; times are by the wall clock.
 *
 * A delivery takes its place in the limits when it is claimed, and pays for it only when its
 * attempt is recorded. So however long claimed deliveries wait in memory, they cannot add up to a
 * burst. */
#pragma once

#include "base/clock.h"

/* A stored time further ahead than it could have been set was set before the clock went back. */
#define CLOCK_SKEW SECONDS(60)

#define ONE_ATTEMPT 1000000 /* What it adds to a bucket. */

/* A lane with no past has zeroes. */
typedef struct {
    int64_t enablings;    /* The destination's, when these were counted. */
    Micros failing_since; /* The first failure after the last success. */

    /* For alerts. */
    int64_t failures;
    Micros failed_at;
    int64_t alerted_percent; /* In this streak. */
    int64_t is_alerting;     /* The operator has heard of trouble, and not yet of its end. */
    Micros exhausted_alert_at;

    /* The circuit breaker. */
    int64_t outages, probes;
    Micros parked_at, probe_at, recovered_at;

    /* The rate limit: a bucket that each attempt adds to, and that leaks at the rate. The
     * operator's has one to itself, which no change to the tenant's limit can empty. */
    int64_t spent, operators_spent;
    Micros spent_at;
} LaneState;

/* Zero is no limit. */
typedef struct {
    bool is_paused;
    int64_t burst, operators_burst;
    double per_second, operators_per_second;
    int64_t max_concurrency;
    int64_t breaker_failures;
    Micros max_parked; /* After that long, parked deliveries are let through to be ended. */
    int64_t enablings;
} LaneLimits;

/* What the store knows when a claim is made. */
typedef struct {
    LaneState state;
    int64_t metered; /* Deliveries that have passed the gate, and are not yet settled. */
    Micros head_due; /* Of the earliest that waits, or TIME_NEVER. */
} LaneGauge;

typedef struct {
    size_t count;
    Micros due_by;
    /* When to ask again if all of those are taken. With TIME_NEVER, a settle will have to. */
    Micros again_at;
    bool has_expired; /* They have been parked for too long, and are to be ended unsent. */
} Admission;

Admission lane_admit(const LaneLimits *limits, const LaneGauge *gauge, size_t wanted, Micros now);

typedef struct {
    Micros started, ended;
    bool succeeded;
    bool was_unreachable; /* No connection, no answer in time, or 502 to 504. */
} LaneAttempt;

/* Enabling a destination starts its counts afresh. False if the limits are from before that. */
bool lane_renew(LaneState *state, const LaneLimits *limits);
/* Charges the attempt to the rate limit. Then, unless lane_renew() is false, moves the breaker. */
bool lane_record(LaneState *state, const LaneLimits *limits, LaneAttempt attempt);
