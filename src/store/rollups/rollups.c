/* Decides when the steps of upkeep.h run. */
#include "store/rollups.h"

#include "base/log.h"
#include "store/rollups/reading.h"
#include "store/rollups/upkeep.h"

#include <unistd.h>

#define BATCH_INTERVAL SECONDS(2)
#define SETTLING_PAUSE MILLIS(20) /* Longer than most commits. */
#define LOOK_TIMEOUT SECONDS(10)
#define CATCH_UP_PATIENCE SECONDS(10)

struct Rollups {
    Store *store;
    Mark mark;
    Micros pause;
    bool has_expired_rows, is_failing;
};

typedef struct {
    RollupProgress progress;
    Seq newest, settled;
} Outlook;

static bool look(Store *store, Mark *mark, Outlook *outlook, Error *err)
{
    Reading reading;
    if (!reading_begin(&reading, store, LOOK_TIMEOUT, err))
        return false;
    *outlook = (Outlook){.progress = read_progress(reading)};
    outlook->newest = read_newest_seq(reading);
    if (outlook->newest > outlook->progress.watermark)
        outlook->settled = reading.store->rollups->settled(reading.db, outlook->newest, mark);
    else
        buf_free(&mark->writers);
    return reading_end(&reading, err);
}

static _Atomic Micros *log_from(Store *store)
{
    return &sql_store_of(store)->log_from;
}

/* In the background. */

static bool expire_if_due(Rollups *rollups, Outlook outlook, Error *err)
{
    Micros removed_until = *log_from(rollups->store);
    Micros from = removed_until ? removed_until : TIME_NONE;
    bool is_in_use = outlook.newest || outlook.progress.watermark;
    rollups->has_expired_rows |=
        is_in_use && rollup_progress_expire(&outlook.progress, clock_wall(), from);
    return !rollups->has_expired_rows ||
           upkeep_expire(rollups->store, from, &rollups->has_expired_rows, err);
}

static bool advance(Rollups *rollups, Micros *again_in, Error *err)
{
    Outlook outlook;
    if (!look(rollups->store, &rollups->mark, &outlook, err) ||
        !expire_if_due(rollups, outlook, err))
        return false;

    Seq watermark = outlook.progress.watermark;
    while (watermark < outlook.settled && rollups->store->rolling_up.is_running)
        if (!upkeep_count(rollups->store, outlook.settled, &watermark, err))
            return false;

    bool is_settling = rollups->mark.writers.len > 0;
    rollups->pause = is_settling ? CLAMP(2 * rollups->pause, SETTLING_PAUSE, BATCH_INTERVAL) : 0;
    if (rollups->has_expired_rows)
        *again_in = 0;
    else if (is_settling)
        *again_in = rollups->pause;
    else
        *again_in = outlook.newest - watermark < ROLLUP_BATCH_CHANGES ? TIME_NEVER : BATCH_INTERVAL;
    return true;
}

static Micros step(void *arg, bool was_nudged)
{
    (void)was_nudged;
    Rollups *rollups = arg;
    Error err = {0};
    Micros again_in = BATCH_INTERVAL;
    bool ok = advance(rollups, &again_in, &err);
    if (!ok && !rollups->is_failing)
        log_warn("cannot roll up metrics for now", LOG_TEXT("error", err.message));
    rollups->is_failing = !ok;
    return again_in;
}

Rollups *rollups_start(Store *store)
{
    Rollups *rollups = NEW(Rollups);
    rollups->store = store;
    chore_start(&store->rolling_up, (ChoreOptions){"rollups", step, rollups, BATCH_INTERVAL});
    return rollups;
}

void rollups_stop(Rollups *rollups)
{
    if (!rollups)
        return;
    chore_stop(&rollups->store->rolling_up);
    buf_free(&rollups->mark.writers);
    free(rollups);
}

/* For retention. */

static bool count_up_to(Store *store, Seq goal, Mark *mark, Error *err)
{
    if (!sql_store_catch_up(store, err))
        return false;
    Micros deadline = clock_monotonic() + CATCH_UP_PATIENCE;
    while (clock_monotonic() < deadline) {
        Outlook outlook;
        if (!look(store, mark, &outlook, err))
            return false;
        Seq watermark = outlook.progress.watermark;
        if (watermark < outlook.settled && !upkeep_count(store, outlook.settled, &watermark, err))
            return false;
        if (watermark >= MIN(goal, outlook.newest))
            return true;
        if (!outlook.settled)
            usleep(SETTLING_PAUSE);
    }
    return fail(err, ERR_UNAVAILABLE, "it has yet to be counted for the metrics");
}

static void note_removal(Store *store, Micros accepted_at)
{
    Micros hour = time_truncate(accepted_at, HOURS(1));
    if (hour <= *log_from(store))
        return;
    *log_from(store) = hour;
    chore_wake(&store->rolling_up);
}

bool rollups_take_over(Store *store, Seq first, Seq last, Error *err)
{
    Reading reading;
    if (!reading_begin(&reading, store, LOOK_TIMEOUT, err))
        return false;
    Seq watermark = read_progress(reading).watermark;
    Seq last_attempt = db_query_int(reading.db, reading.store->rollups->last_attempt,
                                    ARGS(SQL_INT(first), SQL_INT(last)), 0);
    Micros accepted_at = db_query_int(reading.db, "SELECT accepted_at FROM events WHERE seq = $1",
                                      ARGS(SQL_INT(last)), 0);
    if (!reading_end(&reading, err))
        return false;
    note_removal(store, accepted_at);

    Mark mark = {0};
    Seq goal = MAX(last, last_attempt);
    bool ok = goal <= watermark || count_up_to(store, goal, &mark, err);
    buf_free(&mark.writers);
    return ok;
}
