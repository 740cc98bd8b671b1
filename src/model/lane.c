#include "model/lane.h"

#define FIRST_PROBE_WAIT SECONDS(1)
#define LONGEST_PROBE_WAIT SECONDS(300)
#define PROBE_DOUBLINGS 9

/* The rate limit. */

typedef struct {
    int64_t burst;
    double per_second;
    int64_t spent;
    Micros spent_at;
} Bucket;

static Bucket own_bucket(const LaneState *state, const LaneLimits *limits)
{
    return (Bucket){limits->burst, limits->per_second, state->spent, state->spent_at};
}

static Bucket operators_bucket(const LaneState *state, const LaneLimits *limits)
{
    return (Bucket){limits->operators_burst, limits->operators_per_second, state->operators_spent,
                    state->spent_at};
}

/* Microseconds times attempts per second are millionths of an attempt. */
static int64_t spent_by(Bucket bucket, Micros time)
{
    if (bucket.spent_at > time + CLOCK_SKEW)
        return 0;
    double leaked = (double)MAX(time - bucket.spent_at, 0) * bucket.per_second;
    int64_t spent = MIN(bucket.spent, bucket.burst * ONE_ATTEMPT);
    return leaked >= (double)spent ? 0 : spent - (int64_t)leaked;
}

static void allow_at_most(Admission *admission, int64_t count, Micros again_at)
{
    size_t allowed = MAX(count, 0);
    if (allowed > admission->count)
        return;
    admission->again_at =
        allowed < admission->count ? again_at : MAX(admission->again_at, again_at);
    admission->count = allowed;
}

static void apply_rate(Admission *admission, Bucket bucket, int64_t metered, Micros now)
{
    if (!bucket.burst)
        return;
    int64_t spent = spent_by(bucket, now);
    int64_t owed = howmany(spent, ONE_ATTEMPT);
    int64_t until_next = spent - (owed - 1) * ONE_ATTEMPT;
    Micros again_at =
        owed ? now + 1 + (Micros)((double)until_next / bucket.per_second) : TIME_NEVER;
    allow_at_most(admission, bucket.burst - owed - metered, again_at);
}

static void charge(LaneState *state, const LaneLimits *limits, LaneAttempt attempt)
{
    /* From its start, so that the time it took counts towards the next one's wait. */
    Micros time = state->spent_at > attempt.ended + CLOCK_SKEW
                      ? attempt.started
                      : MAX(attempt.started, state->spent_at);
    state->spent = spent_by(own_bucket(state, limits), time) + ONE_ATTEMPT;
    state->operators_spent = spent_by(operators_bucket(state, limits), time) + ONE_ATTEMPT;
    state->spent_at = time;
}

/* The circuit breaker. */

static bool is_before_probe(const LaneState *state, Micros time)
{
    return time < state->probe_at && state->probe_at <= time + LONGEST_PROBE_WAIT + CLOCK_SKEW;
}

static void apply_breaker(Admission *admission, const LaneLimits *limits, const LaneGauge *gauge,
                          Micros now)
{
    if (is_before_probe(&gauge->state, now))
        allow_at_most(admission, 0, gauge->state.probe_at);
    else
        allow_at_most(admission, 1 - gauge->metered, TIME_NEVER);

    /* Only between probes: in a busy lane something has always just expired, and would keep the
     * probe out for ever. */
    bool is_between_probes = admission->count == 0 && admission->again_at != TIME_NEVER;
    if (!is_between_probes || !limits->max_parked || gauge->head_due == TIME_NEVER)
        return;
    Micros expiry = MAX(gauge->head_due, gauge->state.parked_at) + limits->max_parked;
    admission->again_at = MIN(admission->again_at, expiry);
    admission->has_expired = expiry <= now;
}

static void close_breaker(LaneState *state)
{
    state->outages = state->probes = state->parked_at = state->probe_at = 0;
}

static void note_outage(LaneState *state, const LaneLimits *limits, LaneAttempt attempt)
{
    if (++state->outages < limits->breaker_failures)
        return;
    /* Attempts that were already on their way are not probes, and say nothing new. */
    if (state->parked_at && is_before_probe(state, attempt.started))
        return;
    if (!state->parked_at)
        state->parked_at = attempt.ended;
    Micros wait = FIRST_PROBE_WAIT << MIN(state->probes, PROBE_DOUBLINGS);
    state->probe_at = attempt.ended + MIN(wait, LONGEST_PROBE_WAIT);
    state->probes++;
}

/* The whole. */

Admission lane_admit(const LaneLimits *limits, const LaneGauge *gauge, size_t wanted, Micros now)
{
    if (limits->is_paused)
        return (Admission){.due_by = now, .again_at = TIME_NEVER};

    const LaneState *state = &gauge->state;
    Admission admission = {.count = wanted, .due_by = now, .again_at = now};
    if (limits->max_concurrency)
        allow_at_most(&admission, limits->max_concurrency - gauge->metered, TIME_NEVER);
    apply_rate(&admission, own_bucket(state, limits), gauge->metered, now);
    apply_rate(&admission, operators_bucket(state, limits), gauge->metered, now);
    if (limits->breaker_failures && state->parked_at && state->enablings >= limits->enablings)
        apply_breaker(&admission, limits, gauge, now);
    return admission.has_expired ? (Admission){wanted, now - limits->max_parked, now, true}
                                 : admission;
}

bool lane_renew(LaneState *state, const LaneLimits *limits)
{
    if (state->enablings < limits->enablings) {
        state->enablings = limits->enablings;
        state->failures = state->alerted_percent = 0;
        close_breaker(state);
    }
    return state->enablings == limits->enablings;
}

bool lane_record(LaneState *state, const LaneLimits *limits, LaneAttempt attempt)
{
    if (limits->burst)
        charge(state, limits, attempt);
    if (!lane_renew(state, limits))
        return false;

    if (attempt.succeeded)
        state->failing_since = 0;
    else if (!state->failing_since)
        state->failing_since = attempt.ended;

    if (attempt.was_unreachable && limits->breaker_failures) {
        note_outage(state, limits, attempt);
        return true;
    }
    if (state->parked_at)
        state->recovered_at = attempt.ended;
    close_breaker(state);
    return true;
}
