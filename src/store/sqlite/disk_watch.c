#include "store/sqlite/disk_watch.h"

#include "base/log.h"
#include "store/sql/sql_store.h"
#include "telemetry/meter.h"

#include <sys/statvfs.h>

#define LOOK_INTERVAL MILLIS(250)
/* Unless they are set, the thresholds are these parts of the disk, up to these sizes. */
#define ALERT_PERCENT 10
#define MAX_ALERT_BYTES ((int64_t)MIB(2048))
#define REFUSE_PERCENT 2
#define MAX_REFUSE_BYTES ((int64_t)MIB(256))
#define RECOVERY_SHARE 8 /* It takes this part more to clear one, so that it does not flap. */

typedef enum { SPACE_AMPLE, SPACE_LOW, SPACE_RESERVED } Level;

struct DiskWatch {
    DiskWatchOptions options;
    Level level;
    Level alerted; /* The worst that the operator has been told since space was last ample. */
};

static int64_t threshold(int64_t chosen, int64_t automatic, bool is_crossed)
{
    int64_t bytes = chosen ? chosen : automatic;
    return is_crossed ? bytes + bytes / RECOVERY_SHARE : bytes;
}

static Level level_of(const DiskWatch *watch, DiskState state)
{
    if (!state.total_bytes)
        return SPACE_AMPLE;
    int64_t percent = state.total_bytes / 100;
    int64_t refuse_below =
        threshold(watch->options.refuse_below, MIN(REFUSE_PERCENT * percent, MAX_REFUSE_BYTES),
                  watch->level >= SPACE_RESERVED);
    int64_t alert_below =
        threshold(watch->options.alert_below, MIN(ALERT_PERCENT * percent, MAX_ALERT_BYTES),
                  watch->level >= SPACE_LOW);
    if (state.free_bytes < refuse_below)
        return SPACE_RESERVED;
    return state.free_bytes < alert_below ? SPACE_LOW : SPACE_AMPLE;
}

static int64_t reusable_bytes(Store *store)
{
    Error err;
    Db *db = sql_store_begin(store, &err);
    if (!db)
        return 0;
    int64_t pages = db_query_int(db, "PRAGMA main.freelist_count", NO_ARGS, 0);
    int64_t page_size = db_query_int(db, "PRAGMA main.page_size", NO_ARGS, 0);
    return sql_store_end(store, db, &err) ? pages * page_size : 0;
}

static void log_change(Level from, Level to, DiskState state)
{
    LogField free_bytes = LOG_INT("free_bytes", state.free_bytes);
    if (to == SPACE_RESERVED)
        log_error("the disk is nearly full, so events are refused", free_bytes);
    else if (from == SPACE_RESERVED)
        log_info("the disk has room, so events are accepted again", free_bytes);
    else if (to == SPACE_LOW)
        log_warn("the disk is running low", free_bytes);
}

/* A disk that cannot be measured has no size, and is left to refuse writes for itself. */
static DiskState measure(const char *path)
{
    struct statvfs disk = {0};
    statvfs(path, &disk);
    return (DiskState){.free_bytes = (int64_t)(disk.f_bavail * disk.f_frsize),
                       .total_bytes = (int64_t)(disk.f_blocks * disk.f_frsize)};
}

DiskState disk_look_once(DiskWatchOptions options)
{
    DiskState state = measure(options.path);
    Level level = level_of(&(DiskWatch){.options = options}, state);
    state.is_low = level != SPACE_AMPLE;
    state.refuses_events = level == SPACE_RESERVED;
    return state;
}

static DiskState look(DiskWatch *watch)
{
    Store *store = watch->options.store;
    DiskState state = measure(watch->options.path);
    if (level_of(watch, state) != SPACE_AMPLE)
        state.free_bytes += reusable_bytes(store);

    if (state.total_bytes) {
        meter_set(METRIC_DISK_FREE, NO_LABELS, state.free_bytes);
        meter_set(METRIC_DISK_SIZE, NO_LABELS, state.total_bytes);
    }

    Level level = level_of(watch, state);
    if (level != watch->level)
        log_change(watch->level, level, state);
    watch->level = level;
    state.is_low = level != SPACE_AMPLE;
    store->is_low_on_space = state.refuses_events = level == SPACE_RESERVED;
    return state;
}

static Micros step(void *arg, bool was_nudged)
{
    (void)was_nudged;
    DiskWatch *watch = arg;
    DiskState state = look(watch);
    if (watch->level == SPACE_AMPLE ||
        (watch->level > watch->alerted && watch->options.alert(watch->options.context, state)))
        watch->alerted = watch->level;
    return state.refuses_events || watch->level > watch->alerted ? LOOK_INTERVAL : TIME_NEVER;
}

DiskWatch *disk_watch_start(DiskWatchOptions options)
{
    DiskWatch *watch = NEW(DiskWatch);
    watch->options = options;
    look(watch);
    chore_start(&options.store->disk_check, (ChoreOptions){"disk", step, watch, LOOK_INTERVAL});
    return watch;
}

void disk_watch_stop(DiskWatch *watch)
{
    if (watch)
        chore_stop(&watch->options.store->disk_check);
    free(watch);
}
