/* A tenant's roll-ups are taken from the server's and dropped. Then what the log still has under
 * its id, which is a later tenant's, is counted again. So doing it twice does no harm. */
#include "store/rollups.h"

#include "store/rollups/revision.h"

typedef struct {
    Revision revision;
    Str tenant_id;
    TimeSpan day;
    Micros active_until; /* The end of its last minute. */
} Forgetting;

static Micros find_day(Reading reading, Str tenant_id, Micros from)
{
    return db_query_int(
        reading.db,
        "SELECT start FROM rollups s WHERE scope = $1 AND width = $2 AND start >= $3"
        " AND (SELECT 1 FROM rollups WHERE scope = $4 AND width = $2 AND start = s.start"
        "      AND shard = $5 AND tenant_id = $6 LIMIT 1) IS NOT NULL"
        " ORDER BY start LIMIT 1",
        ARGS(SQL_INT(SCOPE_SERVER), SQL_INT(WIDTH_DAY), SQL_INT(from), SQL_INT(SCOPE_TENANT),
             SQL_INT(shard_of(tenant_id)), SQL_STR(tenant_id)),
        TIME_NEVER);
}

static void add_to(Revision *revision, const Sample *sample, Scope scope, Width width)
{
    Cell cell = revision_cell_of(revision, sample);
    Slot slot = slot_of(scope, width, sample->time, sample->facets.tenant_id);
    workbook_add(&revision->book, workbook_sheet(&revision->book, slot), &cell, 1);
}

static void add_to_minutes(void *revision, const Sample *sample)
{
    add_to(revision, sample, SCOPE_TENANT, WIDTH_MINUTE);
    add_to(revision, sample, SCOPE_SERVER, WIDTH_MINUTE);
}

static void add_to_second(void *revision, const Sample *sample)
{
    add_to(revision, sample, SCOPE_SERVER, WIDTH_SECOND);
}

static void recount(Revision *revision, StrList tenant_ids, TimeSpan span, SampleVisitor *add)
{
    for (MetricSet set = METRICS_OF_EVENTS; set <= METRICS_OF_ATTEMPTS; set++) {
        LogSelection rows = {set, span, tenant_ids, .last = revision->progress.watermark};
        read_log_by_time(revision->reading, rows, add, revision);
    }
}

static void take_from_server(void *context, Rollup rollup)
{
    Forgetting *forgetting = context;
    Workbook *book = &forgetting->revision.book;
    Slot slot = rollup.slot;
    Sheet *sheet = workbook_sheet(book, slot_of(SCOPE_SERVER, slot.width, slot.start, (Str){0}));
    workbook_add_packed(book, sheet, rollup.cells, -1);
    revision_drop(&forgetting->revision, slot);
    if (slot.width == WIDTH_MINUTE)
        forgetting->active_until =
            MAX(forgetting->active_until, slot.start + width_length(WIDTH_MINUTE));
}

static void drop(void *revision, Rollup rollup)
{
    revision_drop(revision, rollup.slot);
}

/* Nothing says how much of a second was the tenant's. Those that have passed expire early, since
 * there may be hours of all tenants' traffic in them, and the others are counted again. */
static void forget_seconds(Forgetting *forgetting)
{
    Revision *revision = &forgetting->revision;
    TimeSpan span = {forgetting->day.from, forgetting->active_until};
    read_rollups(revision->reading, (RollupSelection){SCOPE_SERVER, WIDTH_SECOND, span, {0}}, drop,
                 revision);

    Micros *kept_from = &revision->progress.kept_from[WIDTH_SECOND];
    Micros now = time_truncate(clock_wall(), SECONDS(1));
    if (span.from < now)
        *kept_from = MAX(*kept_from, MIN(span.until, now));
    span.from = MAX(span.from, *kept_from);
    recount(revision, (StrList){0}, span, add_to_second);
}

static void forget_day(Forgetting *forgetting)
{
    Revision *revision = &forgetting->revision;
    StrList tenant = {&forgetting->tenant_id, 1};
    recount(revision, tenant, forgetting->day, add_to_minutes);
    workbook_widen(&revision->book);

    forgetting->active_until = forgetting->day.from;
    for (Width width = WIDTH_MINUTE; width < WIDTH_COUNT; width++)
        read_rollups(revision->reading,
                     (RollupSelection){SCOPE_TENANT, width, forgetting->day, tenant},
                     take_from_server, forgetting);
    if (forgetting->active_until > forgetting->day.from)
        forget_seconds(forgetting);
}

bool rollups_forget(Store *store, Str tenant_id, Micros *from, Error *err)
{
    Forgetting forgetting = {.tenant_id = tenant_id};
    Revision *revision = &forgetting.revision;
    if (!revision_begin(revision, store, err))
        return false;
    if (revision_move_queue(revision, shard_of(tenant_id)) != QUEUE_WAS_EMPTY)
        return revision_end(revision, err);

    Micros day = find_day(revision->reading, tenant_id, *from), next = TIME_NEVER;
    if (day != TIME_NEVER) {
        next = day + width_length(WIDTH_DAY);
        forgetting.day = (TimeSpan){day, next};
        forget_day(&forgetting);
    }
    if (!revision_end(revision, err))
        return false;
    *from = next;
    return true;
}
