/* A query sums what has been counted, from the pieces that its plan names, and then the rows above
 * the watermark. It sees all of them at one moment, so nothing is missed or met twice. */
#include "store/metrics.h"

#include "store/rollups/groups.h"
#include "store/rollups/reading.h"

#define TIMEOUT SECONDS(10)
#define MAX_BYTES MIB(64)
#define SAMPLES_BETWEEN_CHECKS 256
#define OVERLONG_TAIL 1000000 /* As after an import. */

typedef struct {
    Reading reading;
    Groups groups;
    Scope scope;
    StrList tenant_ids;
    Plan plan;
    Micros deadline;
    size_t samples;
    int64_t tail; /* In seqs. */
} Search;

static bool fail_as_too_broad(Error *err)
{
    return fail(err, ERR_BAD_REQUEST,
                "query too broad: try fewer dimensions, more filters, or a shorter time range");
}

static void check_limits(Search *search)
{
    Error err = {0};
    if (search->groups.arena->size > MAX_BYTES)
        fail_as_too_broad(&err);
    else if (clock_monotonic() > search->deadline)
        err.kind = ERR_TIMEOUT;
    if (err.kind)
        db_fail(search->reading.db, &err);
}

static void add_sample(void *context, const Sample *sample)
{
    Search *search = context;
    if (groups_admit(&search->groups, &sample->facets))
        groups_add(&search->groups, sample->time, &sample->facets, 1, sample->latencies);
    if (++search->samples % SAMPLES_BETWEEN_CHECKS == 0)
        check_limits(search);
}

static void add_cells(Search *search, Str tenant_id, Micros time, Str cells)
{
    const MetricsQuery *query = search->groups.query;
    LatencyBin bins[LATENCY_BINS];
    for (PackedCell cell; cell_next(&cells, &cell);) {
        Facets facets = label_unpack(cell.label);
        facets.tenant_id = tenant_id;
        if (groups_admit(&search->groups, &facets))
            groups_add(&search->groups, time, &facets, cell.count,
                       query->with_latencies ? cell_latencies(cell, bins) : (Latencies){0});
    }
}

static void add_rollup(void *context, Rollup rollup)
{
    add_cells(context, rollup.slot.tenant_id, rollup.slot.start, rollup.cells);
    check_limits(context);
}

static bool is_read_from_rollups(const Plan *plan, Micros time)
{
    for (const Piece *piece = plan->pieces; piece < plan->pieces + plan->count; piece++)
        if (piece->span.from <= time && time < piece->span.until)
            return !piece->is_from_log;
    return false;
}

static void add_queued(void *context, Rollup queue)
{
    Search *search = context;
    for (QueueEntry entry; queue_entry_next(&queue.cells, &entry);)
        if (is_read_from_rollups(&search->plan, entry.minute) &&
            (search->tenant_ids.count == 0 || str_list_has(search->tenant_ids, entry.tenant_id)))
            add_cells(search, entry.tenant_id, entry.minute, entry.cells);
    check_limits(search);
}

static void add_counted(Search *search, Seq watermark)
{
    Reading reading = search->reading;
    for (size_t i = 0; i < search->plan.count; i++) {
        Piece piece = search->plan.pieces[i];
        if (piece.is_from_log) {
            LogSelection rows = {search->groups.query->set, piece.span, search->tenant_ids,
                                 .last = watermark};
            read_log_by_time(reading, rows, add_sample, search);
        } else {
            RollupSelection rollups = {search->scope, piece.width, piece.span, search->tenant_ids};
            read_rollups(reading, rollups, add_rollup, search);
        }
    }
    if (search->scope == SCOPE_TENANT)
        read_queues(reading, search->tenant_ids, add_queued, search);
}

static void run_search(Search *search)
{
    const MetricsQuery *query = search->groups.query;
    Reading reading = search->reading;
    if (reading.store->rollups->hold_snapshot)
        reading.store->rollups->hold_snapshot(reading.db);
    RollupProgress progress = read_progress(reading);
    Seq newest = read_newest_seq(reading);
    search->tail = newest - progress.watermark;
    if (search->tail >= ROLLUP_BATCH_CHANGES) /* Whoever wrote them may have gone. */
        chore_nudge(&reading.store->store.rolling_up);

    TimeSpan span = {query->from, query->until};
    search->plan =
        plan_span(search->groups.arena, &progress, search->scope, query->granularity, span);
    add_counted(search, progress.watermark);
    if (search->tail > 0) {
        LogSelection tail = {query->set, span, search->tenant_ids, progress.watermark, newest};
        read_log_by_seq(reading, tail, add_sample, search);
    }
}

static Scope scope_for(const MetricsQuery *query)
{
    bool needs_ids =
        query->filters[DIMENSION_TENANT].count || query->filters[DIMENSION_DESTINATION].count;
    for (size_t i = 0; i < query->dimension_count; i++)
        needs_ids |= query->dimensions[i] == DIMENSION_TENANT ||
                     query->dimensions[i] == DIMENSION_DESTINATION;
    return needs_ids ? SCOPE_TENANT : SCOPE_SERVER;
}

static StrList without_repeats(Arena *arena, StrList list)
{
    Str *items = ARENA_ARRAY(arena, Str, list.count);
    StrList kept = {items, 0};
    for (size_t i = 0; i < list.count; i++)
        if (!str_list_has(kept, list.items[i]))
            items[kept.count++] = list.items[i];
    return kept;
}

bool store_measure(Store *store, const MetricsQuery *query, Arena *arena, Metrics *metrics,
                   Error *err)
{
    Search search = {
        .groups = {.query = query, .arena = arena},
        .scope = scope_for(query),
        .tenant_ids = without_repeats(arena, query->filters[DIMENSION_TENANT]),
        .deadline = clock_monotonic() + TIMEOUT,
    };
    if (!time_buckets_make(arena, query->granularity, query->from, query->until,
                           METRICS_MAX_BUCKETS, &search.groups.buckets))
        return fail_as_too_broad(err);
    if (!reading_begin(&search.reading, store, TIMEOUT, err))
        return false;
    run_search(&search);
    bool ok = reading_end(&search.reading, err);
    *metrics = groups_finish(&search.groups);
    if (ok || err->kind != ERR_TIMEOUT)
        return ok;
    return search.tail > OVERLONG_TAIL
               ? fail(err, ERR_UNAVAILABLE, "history is still being counted, retry later")
               : fail_as_too_broad(err);
}
