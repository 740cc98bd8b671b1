#include "store/cleaner.h"

#include "base/log.h"
#include "store/sql/erasure.h"
#include "store/sql/retention.h"

#define NUDGE_DELAY SECONDS(2) /* Long enough for a batch to gather. */
#define RETRY_DELAY SECONDS(1)

struct Cleaner {
    Chore *chore; /* The rest is its thread's. */
    Erasure erasure;
    Retention retention;
    bool has_limits;
    bool erasure_is_failing, retention_is_failing;
};

static Micros note_result(bool ok, Micros again_in, bool *is_failing, const Error *err)
{
    if (!ok && !*is_failing)
        log_warn("cannot remove history for now", LOG_TEXT("error", err->message));
    *is_failing = !ok;
    return ok ? again_in : RETRY_DELAY;
}

static Micros erase(Cleaner *cleaner)
{
    Error err = {0};
    Micros again_in = TIME_NEVER;
    bool ok = erasure_step(&cleaner->erasure, &again_in, &err);
    return note_result(ok, again_in, &cleaner->erasure_is_failing, &err);
}

static Micros retain(Cleaner *cleaner)
{
    Error err = {0};
    Micros again_in = TIME_NEVER;
    bool ok = !cleaner->has_limits || retention_step(&cleaner->retention, &again_in, &err);
    return note_result(ok, again_in, &cleaner->retention_is_failing, &err);
}

static Micros step(void *arg, bool was_nudged)
{
    Cleaner *cleaner = arg;
    if (was_nudged)
        cleaner->retention.news_at = clock_monotonic();
    Micros erase_in = erase(cleaner);
    Micros retain_in = retain(cleaner);
    return MIN(erase_in, retain_in);
}

Cleaner *cleaner_start(Store *store, RetentionLimits limits)
{
    Cleaner *cleaner = NEW(Cleaner);
    cleaner->chore = &store->cleaning;
    cleaner->erasure.store = store;
    cleaner->retention = (Retention){.store = store, .limits = limits};
    cleaner->has_limits = limits.max_age || limits.max_bytes;
    chore_start(cleaner->chore, (ChoreOptions){"cleaner", step, cleaner,
                                               cleaner->has_limits ? NUDGE_DELAY : TIME_NEVER});
    return cleaner;
}

void cleaner_stop(Cleaner *cleaner)
{
    if (!cleaner)
        return;
    chore_stop(cleaner->chore);
    erasure_free(&cleaner->erasure);
    free(cleaner);
}
