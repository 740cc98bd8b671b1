#include "store/rollups/reading.h"

#define SAMPLES_AT_ONCE 2048
#define SEQS_AT_ONCE 8192

bool reading_begin(Reading *reading, Store *store, Micros timeout, Error *err)
{
    reading->store = sql_store_of(store);
    reading->db = db_pool_begin(reading->store->pool, timeout, err);
    return reading->db != NULL;
}

bool reading_end(Reading *reading, Error *err)
{
    return db_pool_end(reading->store->pool, reading->db, err);
}

RollupProgress read_progress(Reading reading)
{
    RollupProgress progress = {0};
    Rows row = db_query(reading.db,
                        "SELECT watermark, batches, parts, seconds_from, minutes_from,"
                        " hours_from, days_from FROM rollup_progress",
                        NO_ARGS);
    if (!rows_next(&row))
        return progress;
    progress.watermark = row_int(&row);
    progress.batches = row_int(&row);
    progress.parts = row_int(&row);
    for (Width width = 0; width < WIDTH_COUNT; width++)
        progress.kept_from[width] = row_int(&row);
    return progress;
}

Seq read_newest_seq(Reading reading)
{
    return db_query_int(reading.db,
                        "SELECT max(seq) FROM (SELECT max(seq) AS seq FROM events"
                        " UNION ALL SELECT max(seq) FROM attempts) newest",
                        NO_ARGS, 0);
}

/* Adds " AND column >= from AND column < until". */
static void require_within(Sql *sql, const char *column, int64_t from, int64_t until)
{
    sql_add(sql, " AND %s >= ", column);
    sql_add_value(sql, SQL_INT(from));
    sql_add(sql, " AND %s < ", column);
    sql_add_value(sql, SQL_INT(until));
}

/* Roll-ups. */

Slot read_slot(Rows *row)
{
    Slot slot = {.scope = (Scope)row_int(row)};
    slot.width = (Width)row_int(row);
    slot.start = row_int(row);
    slot.shard = (int)row_int(row);
    slot.tenant_id = row_str(row);
    slot.part = row_int(row);
    return slot;
}

typedef struct {
    RollupVisitor *visit;
    void *context;
} RollupVisit;

static void visit_rollup(void *context, Rows *row)
{
    const RollupVisit *visit = context;
    Slot slot = read_slot(row);
    visit->visit(visit->context, (Rollup){slot, row_str(row)});
}

void read_slots(Reading reading, const Slot *slots, size_t count, RollupVisitor *visit,
                void *context)
{
    if (count)
        reading.store->rollups->find(reading.db, slots, count, visit_rollup,
                                     &(RollupVisit){visit, context});
}

static Sql select_rollups(Arena *arena, const char *columns, RollupSelection selection)
{
    Sql sql = {.arena = arena};
    sql_add(&sql, "SELECT %s FROM rollups WHERE scope = %d AND width = %d", columns,
            selection.scope, selection.width);
    require_within(&sql, "start", selection.span.from, selection.span.until);
    return sql;
}

static void read_rollups_of_tenants(Reading reading, Arena *arena, RollupSelection selection,
                                    RollupVisitor *visit, void *context)
{
    Slot *slots = NULL;
    size_t count = 0;
    selection.scope = SCOPE_SERVER;
    Sql sql = select_rollups(arena, "DISTINCT start", selection);
    for (Rows rows = db_query_built(reading.db, &sql); rows_next(&rows);)
        ARENA_APPEND(arena, slots, count, ((Slot){.start = row_int(&rows)}));

    for (size_t t = 0; t < selection.tenant_ids.count && !db_has_failed(reading.db); t++) {
        for (size_t i = 0; i < count; i++) {
            slots[i] = slot_of(SCOPE_TENANT, selection.width, slots[i].start,
                               selection.tenant_ids.items[t]);
            slots[i].part = ALL_PARTS;
        }
        read_slots(reading, slots, count, visit, context);
    }
}

void read_rollups(Reading reading, RollupSelection selection, RollupVisitor *visit, void *context)
{
    Arena scratch = {0};
    if (selection.tenant_ids.count) {
        read_rollups_of_tenants(reading, &scratch, selection, visit, context);
    } else {
        Sql sql = select_rollups(&scratch, SLOT_COLUMNS ", cells", selection);
        reading.store->rollups->scan(reading.db, &sql, ROLLUPS_AT_ONCE, visit_rollup,
                                     &(RollupVisit){visit, context});
    }
    arena_release(&scratch);
}

void read_queues(Reading reading, StrList tenant_ids, RollupVisitor *visit, void *context)
{
    bool is_wanted[SHARD_COUNT] = {0};
    for (size_t i = 0; i < tenant_ids.count; i++)
        is_wanted[shard_of(tenant_ids.items[i])] = true;
    Slot slots[SHARD_COUNT];
    size_t count = 0;
    for (int shard = 0; shard < SHARD_COUNT; shard++)
        if (is_wanted[shard] || tenant_ids.count == 0)
            slots[count++] = slot_of_queue(shard);
    read_slots(reading, slots, count, visit, context);
}

/* The log. */

static const struct {
    const char *table, *columns;
} logs[] = {
    [METRICS_OF_EVENTS] = {"events", "r.time, r.tenant_id, r.topic, r.matched_ids"},
    [METRICS_OF_ATTEMPTS] = {"attempts",
                             "r.time, r.tenant_id, r.topic, r.destination_id, r.destination_type,"
                             " r.code, r.succeeded, r.manual, r.number, r.latency_ms"},
};

typedef struct {
    MetricSet set;
    SampleVisitor *visit;
    void *context;
} SampleVisit;

static void visit_sample(void *context, Rows *row)
{
    const SampleVisit *visit = context;
    Sample sample = {.time = row_int(row), .facets.set = visit->set};
    Facets *facets = &sample.facets;
    facets->tenant_id = row_str(row);
    if (facets->tenant_id.len == 0) /* An operator event. */
        return;
    facets->topic = row_str(row);
    facets->destination = row_str(row);

    LatencyBin bin;
    if (visit->set == METRICS_OF_ATTEMPTS) {
        facets->destination_type = row_str(row);
        facets->code = row_str(row);
        facets->succeeded = row_int(row);
        facets->manual = row_int(row);
        facets->number = (int)row_int(row);
        int64_t latency = row_int(row);
        if (latency >= 0) { /* Otherwise it is not known. */
            bin = latency_bin(latency);
            sample.latencies = (Latencies){&bin, 1, latency};
        }
    }
    visit->visit(visit->context, &sample);
}

/* In both, "+ 0" and "|| ''" leave the planner only the index that is meant. */

/* Every row passes this way, and slices cost less than the cursor that a scan may need. */
void read_log_by_seq(Reading reading, LogSelection selection, SampleVisitor *visit, void *context)
{
    for (Seq after = selection.after; after < selection.last && !db_has_failed(reading.db);
         after += SEQS_AT_ONCE) {
        Arena scratch = {0};
        Sql sql = {.arena = &scratch};
        sql_add(&sql, "SELECT %s FROM %s r WHERE true", logs[selection.set].columns,
                logs[selection.set].table);
        require_within(&sql, "r.seq", after + 1, MIN(after + SEQS_AT_ONCE, selection.last) + 1);
        if (selection.span.from != TIME_NONE)
            require_within(&sql, "r.time + 0", selection.span.from, selection.span.until);
        sql_require_one_of(&sql, "r.tenant_id || ''", selection.tenant_ids);
        for (Rows rows = db_query_built(reading.db, &sql); rows_next(&rows);)
            visit_sample(&(SampleVisit){selection.set, visit, context}, &rows);
        arena_release(&scratch);
    }
}

void read_log_by_time(Reading reading, LogSelection selection, SampleVisitor *visit, void *context)
{
    Arena scratch = {0};
    Sql sql = {.arena = &scratch};
    const char *table = logs[selection.set].table;
    sql_add(&sql, "SELECT %s FROM ", logs[selection.set].columns);
    if (reading.store->layout->watermark)
        sql_add(&sql, "%s_by_%s i CROSS JOIN %s r WHERE r.seq = i.seq", table,
                selection.tenant_ids.count ? "tenant" : "time", table);
    else
        sql_add(&sql, "%s r, LATERAL (SELECT r.*) i WHERE true", table);
    sql_require_one_of(&sql, "i.tenant_id", selection.tenant_ids);
    require_within(&sql, "i.time", selection.span.from, selection.span.until);
    require_within(&sql, "i.seq + 0", selection.after + 1, selection.last + 1);
    reading.store->rollups->scan(reading.db, &sql, SAMPLES_AT_ONCE, visit_sample,
                                 &(SampleVisit){selection.set, visit, context});
    arena_release(&scratch);
}
