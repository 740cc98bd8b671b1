/* A tenant's roll-ups are taken from the server's and dropped. Then what the log still has under
 * its id, which is a later tenant's, is counted again. So doing it twice does no harm. */
#include "store/rollups.h"

#include "store/rollups/revision.h"

#define REWRITTEN_AT_ONCE MIB(16)

typedef struct {
    Revision revision;
    Str tenant_id;
    TimeSpan day;
    Workbook share;      /* What it has added to each of the server's roll-ups. */
    size_t rewritten;    /* Bytes of the parts that have lost a cell. */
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

static void add_to_all_but_second(void *revision, const Sample *sample)
{
    for (Width width = WIDTH_MINUTE; width < WIDTH_COUNT; width++) {
        add_to(revision, sample, SCOPE_TENANT, width);
        add_to(revision, sample, SCOPE_SERVER, width);
    }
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

static void visit_tenants_rollups(Forgetting *forgetting, RollupVisitor *visit)
{
    for (Width width = WIDTH_MINUTE; width < WIDTH_COUNT; width++) {
        RollupSelection own = {SCOPE_TENANT, width, forgetting->day, {&forgetting->tenant_id, 1}};
        read_rollups(forgetting->revision.reading, own, visit, forgetting);
    }
}

static Sheet *servers_sheet(Workbook *book, Slot slot)
{
    return workbook_sheet(book, slot_of(SCOPE_SERVER, slot.width, slot.start, (Str){0}));
}

static void add_to_share(void *context, Rollup rollup)
{
    Workbook *share = &((Forgetting *)context)->share;
    workbook_add_packed(share, servers_sheet(share, rollup.slot), rollup.cells, 1);
}

static bool has_rewritten_enough(const Forgetting *forgetting)
{
    return forgetting->rewritten >= REWRITTEN_AT_ONCE;
}

static void reopen_shared_cells(void *context, Rollup part)
{
    Forgetting *forgetting = context;
    if (part.slot.part == OPEN_PART || has_rewritten_enough(forgetting))
        return;
    Workbook *book = &forgetting->revision.book;
    const Sheet *share = workbook_sheet(&forgetting->share, part.slot);
    Buf kept = {0};
    PackedCell cell;
    for (Str before = part.cells, rest = before; cell_next(&rest, &cell); before = rest) {
        Str packed = {before.ptr, before.len - rest.len};
        if (map_find(&share->by_label, cell.label))
            workbook_add_packed(book, workbook_sheet(book, part.slot), packed, 1);
        else
            buf_add(&kept, packed);
    }
    if (kept.len < part.cells.len) {
        revision_put(&forgetting->revision, (Rollup){part.slot, buf_str(&kept)});
        forgetting->rewritten += kept.len;
    }
    buf_free(&kept);
}

/* Moves the server's cells that the tenant has a share in back to their open parts, where those
 * that come to nothing vanish. Elsewhere their topics would stay. False if there may be more to
 * move. */
static bool reopen_share(Forgetting *forgetting)
{
    Workbook *share = &forgetting->share;
    visit_tenants_rollups(forgetting, add_to_share);
    Slot *slots = ARENA_ARRAY(&share->arena, Slot, share->sheets.count);
    size_t count = 0;
    LIST_EACH(sheet, &share->sheets, Sheet, link) {
        slots[count] = sheet->slot;
        slots[count++].part = ALL_PARTS;
    }
    read_slots(forgetting->revision.reading, slots, count, reopen_shared_cells, forgetting);
    workbook_free(share);
    return !has_rewritten_enough(forgetting);
}

static void take_from_server(void *context, Rollup rollup)
{
    Forgetting *forgetting = context;
    Workbook *book = &forgetting->revision.book;
    Slot slot = rollup.slot;
    workbook_add_packed(book, servers_sheet(book, slot), rollup.cells, -1);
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

/* False if it has only made a start. */
static bool forget_day(Forgetting *forgetting)
{
    if (!reopen_share(forgetting))
        return false;
    recount(&forgetting->revision, (StrList){&forgetting->tenant_id, 1}, forgetting->day,
            add_to_all_but_second);
    forgetting->active_until = forgetting->day.from;
    visit_tenants_rollups(forgetting, take_from_server);
    if (forgetting->active_until > forgetting->day.from)
        forget_seconds(forgetting);
    return true;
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
        forgetting.day = (TimeSpan){day, day + width_length(WIDTH_DAY)};
        next = forget_day(&forgetting) ? forgetting.day.until : day;
    }
    if (!revision_end(revision, err))
        return false;
    *from = next;
    return true;
}
