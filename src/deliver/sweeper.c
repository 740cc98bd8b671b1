#include "deliver/sweeper.h"

#include "base/log.h"
#include "base/thread.h"
#include "store/replanning.h"

#define SLOW_SWEEP SECONDS(60)
#define RETRY_DELAY SECONDS(1)
/* A lease that is past its end but locked is being renewed, or belongs to a frozen node. */
#define SHORTEST_WATCH MILLIS(250)

static const LaneRef watch_lane = {WATCH_LANE, {0}};

typedef struct {
    bool holds_watch; /* The watch lane is on lease here. */
    bool in_doubt;
} Duties;

struct Sweeper {
    Store *store;
    Schedule *schedule;
    Micros lease;
    pthread_t thread;
    Replanning replanning; /* The thread's own. */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    Duties duties;
    bool stopping;
};

typedef struct {
    Schedule *schedule;
    Micros horizon;
} Arming;

static void arm_lane(void *arg, LaneRef lane, Micros due)
{
    const Arming *arming = arg;
    if (due <= arming->horizon)
        schedule_arm(arming->schedule, lane, due);
}

static bool arm_lanes(Sweeper *sweeper, Micros horizon, Error *err)
{
    return store_visit_waiting_lanes(sweeper->store, arm_lane,
                                     &(Arming){sweeper->schedule, horizon}, err);
}

static bool sweep(Sweeper *sweeper, Duties duties, Error *err)
{
    Adoption adoption;
    if (!store_adopt(sweeper->store, &adoption, err))
        return false;
    if (adoption.deliveries)
        log_info("deliveries that a node held are waiting again",
                 LOG_INT("count", adoption.deliveries));

    /* A node can also die between a commit and the arming that should follow it. Otherwise only
     * what is due before the next sweep is armed again, so that far-off retries cost nothing. */
    bool arms_all = duties.in_doubt || adoption.found_expired;
    if ((arms_all || !duties.holds_watch) &&
        !arm_lanes(sweeper, arms_all ? TIME_NEVER : clock_wall() + SLOW_SWEEP, err))
        return false;

    Micros watch_at = adoption.next_expiry_in == TIME_NEVER
                          ? TIME_NEVER
                          : clock_wall() + MAX(adoption.next_expiry_in, SHORTEST_WATCH);
    if (duties.holds_watch)
        schedule_hand_back(sweeper->schedule, watch_lane, watch_at);
    else if (watch_at != TIME_NEVER)
        schedule_arm(sweeper->schedule, watch_lane, watch_at);
    return true;
}

static bool replan(Sweeper *sweeper, Duties duties, Error *err)
{
    /* With a store of its own, the schedule has no other reason for doubt. */
    bool was_stepped = duties.in_doubt && !store_is_shared(sweeper->store);
    if (!replanning_run(sweeper->store, &sweeper->replanning, was_stepped, err))
        return false;
    if (!sweeper->replanning.moved)
        return true;
    log_warn("deliveries were planned by a clock that was ahead, and are planned again",
             LOG_INT("count", sweeper->replanning.moved));
    return arm_lanes(sweeper, TIME_NEVER, err);
}

static Micros next_sweep_at(const Sweeper *sweeper, bool swept)
{
    if (swept && !sweeper->replanning.passes_owed && !store_is_shared(sweeper->store))
        return TIME_NEVER;
    return clock_monotonic() + (swept ? SLOW_SWEEP : RETRY_DELAY);
}

/* Called with the lock. False when it is time to stop. */
static bool wait_for_duty(Sweeper *sweeper, Micros deadline, bool may_cut_short)
{
    while (!sweeper->stopping && clock_monotonic() < deadline &&
           !(may_cut_short && (sweeper->duties.holds_watch || sweeper->duties.in_doubt)))
        thread_wait_until(&sweeper->changed, &sweeper->lock, deadline);
    return !sweeper->stopping;
}

static void *run(void *arg)
{
    Sweeper *sweeper = arg;
    Error err;
    bool swept = replan(sweeper, (Duties){0}, &err); /* Here, so as not to delay the start. */
    pthread_mutex_lock(&sweeper->lock);
    while (wait_for_duty(sweeper, next_sweep_at(sweeper, swept), swept)) {
        Duties duties = sweeper->duties;
        sweeper->duties = (Duties){0};
        pthread_mutex_unlock(&sweeper->lock);

        bool had_swept = swept;
        swept = sweep(sweeper, duties, &err) && replan(sweeper, duties, &err);
        if (!swept && had_swept)
            log_warn("cannot sweep the store for now", LOG_TEXT("error", err.message));

        pthread_mutex_lock(&sweeper->lock);
        sweeper->duties.holds_watch |= !swept && duties.holds_watch;
        sweeper->duties.in_doubt |= !swept;
    }
    pthread_mutex_unlock(&sweeper->lock);
    return NULL;
}

static void raise_flag(Sweeper *sweeper, bool *flag)
{
    pthread_mutex_lock(&sweeper->lock);
    *flag = true;
    pthread_cond_signal(&sweeper->changed);
    pthread_mutex_unlock(&sweeper->lock);
}

void sweeper_on_watch_due(Sweeper *sweeper)
{
    raise_flag(sweeper, &sweeper->duties.holds_watch);
}

void sweeper_on_doubt(Sweeper *sweeper)
{
    raise_flag(sweeper, &sweeper->duties.in_doubt);
}

static void on_store_news(void *arg, StoreNews news)
{
    Sweeper *sweeper = arg;
    if (news == NEWS_LEASE_BEGUN)
        schedule_arm(sweeper->schedule, watch_lane, clock_wall() + sweeper->lease);
    else
        sweeper_on_doubt(sweeper);
}

bool sweeper_start(Store *store, Schedule *schedule, Micros lease, Sweeper **out, Error *err)
{
    Sweeper *sweeper = NEW(Sweeper);
    *sweeper = (Sweeper){.store = store, .schedule = schedule, .lease = lease};
    pthread_mutex_init(&sweeper->lock, NULL);
    pthread_cond_init(&sweeper->changed, NULL);
    if (!sweep(sweeper, (Duties){.in_doubt = true}, err)) {
        free(sweeper);
        return false;
    }
    if (store_is_shared(store))
        store_watch(store, (StoreWatcher){on_store_news, sweeper});
    sweeper->thread = thread_start("sweeper", run, sweeper);
    *out = sweeper;
    return true;
}

void sweeper_stop(Sweeper *sweeper)
{
    if (!sweeper)
        return;
    raise_flag(sweeper, &sweeper->stopping);
    pthread_join(sweeper->thread, NULL);
    if (store_is_shared(sweeper->store)) {
        store_watch(sweeper->store, (StoreWatcher){0});

        Error err;
        if (!store_retire(sweeper->store, &err) ||
            !sweep(sweeper, (Duties){.in_doubt = true}, &err))
            log_warn("cannot hand work back; other nodes will take it when the lease ends",
                     LOG_TEXT("error", err.message));
    }
    free(sweeper);
}
