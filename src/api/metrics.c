/* Metrics: counts of events and attempts, by time and by dimension. */
#include "api/handlers.h"

#include "api/measures.h"
#include "base/buf.h"
#include "base/encoding.h"

#define MAX_ROWS 100000
#define MAX_REPLY_BYTES MIB(64)

typedef struct {
    MetricsQuery query;
    const Measure **measures;
    size_t measure_count;
} Request;

/* Parameters. */

static bool read_time(Call *call, const char *name, Micros *time, Error *err)
{
    return time_parse(query_get(call->query, name), time) ||
           fail(err, ERR_BAD_REQUEST, "invalid %s: expected RFC3339 (e.g. 2024-01-15T09:30:00Z)",
                name);
}

static bool read_times(Call *call, MetricsQuery *query, Error *err)
{
    Str granularity = query_get(call->query, "granularity");
    if (!query_get(call->query, "time[start]").len || !query_get(call->query, "time[end]").len)
        return fail(err, ERR_BAD_REQUEST, "time[start] and time[end] are required");
    return read_time(call, "time[start]", &query->from, err) &&
           read_time(call, "time[end]", &query->until, err) &&
           (!granularity.len || granularity_parse(granularity, &query->granularity, err));
}

static bool is_repeated(StrList list, size_t index)
{
    return str_list_has((StrList){list.items, index}, list.items[index]);
}

static bool read_measures(Call *call, Request *request, Error *err)
{
    StrList names;
    if (!call_query_list(call, "measures", &names, err))
        return false;
    if (names.count == 0)
        return fail(err, ERR_BAD_REQUEST, "at least one measures[] is required");
    request->measures = ARENA_ARRAY(call->arena, const Measure *, names.count);
    for (size_t i = 0; i < names.count; i++) {
        const Measure *measure = measure_find(request->query.set, names.items[i]);
        if (!measure)
            return fail(err, ERR_BAD_REQUEST, "unknown measure \"%.*s\"", STR_ARG(names.items[i]));
        if (!is_repeated(names, i))
            request->measures[request->measure_count++] = measure;
        request->query.with_latencies |= measure_needs_latencies(measure);
    }
    return true;
}

static bool find_dimension(MetricSet set, Str name, Dimension *dimension)
{
    for (*dimension = 0; *dimension < dimension_count(set); ++*dimension)
        if (str_eq(name, str_from(dimension_name(*dimension))))
            return true;
    return false;
}

static bool read_dimensions(StrList names, MetricsQuery *query, Error *err)
{
    for (size_t i = 0; i < names.count; i++) {
        Dimension dimension;
        if (!find_dimension(query->set, names.items[i], &dimension))
            return fail(err, ERR_BAD_REQUEST, "unknown dimension \"%.*s\"",
                        STR_ARG(names.items[i]));
        if (!is_repeated(names, i))
            query->dimensions[query->dimension_count++] = dimension;
    }
    return true;
}

/* Gives the value as the store spells it. */
static bool read_filter_value(Arena *arena, Dimension dimension, Str *value, Error *err)
{
    if (dimension == DIMENSION_NUMBER) {
        int64_t number;
        if (!str_to_int(*value, &number))
            return fail(err, ERR_BAD_REQUEST, "must be a whole number");
        *value = decimal_encode(arena, number);
    } else if (dimension == DIMENSION_MANUAL) {
        bool is_true = str_eq_fold(*value, STR("true"));
        if (!is_true && !str_eq_fold(*value, STR("false")))
            return fail(err, ERR_BAD_REQUEST, "must be true or false");
        *value = is_true ? STR("true") : STR("false");
    }
    return true;
}

static bool read_filters(Call *call, MetricsQuery *query, Error *err)
{
    for (Dimension dimension = 0; dimension < dimension_count(query->set); dimension++) {
        const char *name = arena_printf(call->arena, "filters[%s]", dimension_name(dimension)).ptr;
        StrList given;
        if (!call_query_list(call, name, &given, err))
            return false;
        Str *values = ARENA_ARRAY(call->arena, Str, given.count);
        for (size_t i = 0; i < given.count; i++) {
            values[i] = given.items[i];
            if (!read_filter_value(call->arena, dimension, &values[i], err))
                return fail_within(err, "invalid %s", name);
        }
        query->filters[dimension] = (StrList){values, given.count};
    }
    return true;
}

static bool confine_to_tenant(Call *call, MetricsQuery *query, Error *err)
{
    StrList *tenants = &query->filters[DIMENSION_TENANT];
    for (size_t i = 0; i < tenants->count; i++)
        if (!str_eq(tenants->items[i], call->tenant_id))
            return fail(err, ERR_FORBIDDEN,
                        "filters[tenant_id] does not match authenticated tenant");
    *tenants = (StrList){&call->tenant_id, 1};
    return true;
}

static bool read_request(Call *call, Request *request, Error *err)
{
    MetricsQuery *query = &request->query;
    StrList dimensions;
    if (!call_query_list(call, "dimensions", &dimensions, err))
        return false;
    if (!call->by_admin && str_list_has(dimensions, STR("tenant_id")))
        return fail(err, ERR_FORBIDDEN,
                    "tenant_id dimension is not allowed for tenant-scoped requests");
    return read_times(call, query, err) && read_measures(call, request, err) &&
           read_dimensions(dimensions, query, err) && read_filters(call, query, err) &&
           (call->by_admin || confine_to_tenant(call, query, err)) &&
           (query->from < query->until ||
            fail(err, ERR_BAD_REQUEST, "invalid time range: start must be before end"));
}

/* The reply. It is written a row at a time: a whole document would be several times as large. */

typedef struct {
    const Request *request;
    TimeBuckets buckets;
    Buf text;
    size_t row_count;
    bool is_truncated;
} Table;

static Str show_row(Arena *arena, const Table *table, const MetricRow *row)
{
    const Request *request = table->request;
    const Micros *edges = &table->buckets.edges[row->bucket];
    JsonOut object = json_new_object(arena);
    if (request->query.granularity.count)
        json_add_time(object, "time_bucket", edges[0]);
    JsonOut dimensions = json_add_object(object, "dimensions");
    Str values = row->combination;
    for (size_t i = 0; i < request->query.dimension_count; i++)
        dimension_show(dimensions, request->query.dimensions[i], str_cut(&values, '\0'));
    JsonOut measures = json_add_object(object, "metrics");
    for (size_t i = 0; i < request->measure_count; i++)
        measure_show(measures, request->measures[i], &row->totals, edges[1] - edges[0]);
    return json_write(object);
}

static void add_row(Table *table, const MetricRow *row)
{
    table->is_truncated = table->row_count == MAX_ROWS || table->text.len > MAX_REPLY_BYTES;
    if (table->is_truncated)
        return;
    Arena scratch = {0};
    if (table->row_count++)
        buf_add_char(&table->text, ',');
    buf_add(&table->text, show_row(&scratch, table, row));
    arena_release(&scratch);
}

/* Adds a row for every bucket, and takes from *rest those that it has for that combination. */
static void add_series(Table *table, Str combination, Metrics *rest)
{
    for (size_t bucket = 0; bucket < table->buckets.count && !table->is_truncated; bucket++) {
        if (rest->count && rest->rows[0]->bucket == bucket &&
            str_eq(rest->rows[0]->combination, combination)) {
            add_row(table, *rest->rows++);
            rest->count--;
        } else {
            add_row(table, &(MetricRow){.combination = combination, .bucket = bucket});
        }
    }
}

static Str show_metadata(Arena *arena, const Table *table, Micros took)
{
    Granularity granularity = table->request->query.granularity;
    JsonOut object = json_new_object(arena);
    if (granularity.count)
        json_add_str(object, "granularity",
                     arena_printf(arena, "%d%c", granularity.count, granularity.unit));
    json_add_int(object, "query_time_ms", took / MILLIS(1));
    json_add_int(object, "row_count", (int64_t)table->row_count);
    json_add_int(object, "row_limit", MAX_ROWS);
    json_add_bool(object, "truncated", table->is_truncated);
    return json_write(object);
}

static Str show_metrics(Arena *arena, const Request *request, Metrics metrics, Micros took)
{
    Table table = {.request = request, .buckets = metrics.buckets};
    buf_add(&table.text, STR("{\"data\":["));
    if (metrics.count == 0 && request->query.granularity.count &&
        request->query.dimension_count == 0)
        add_series(&table, (Str){0}, &metrics);
    while (metrics.count && !table.is_truncated)
        add_series(&table, metrics.rows[0]->combination, &metrics);
    Str metadata = show_metadata(arena, &table, took);
    buf_printf(&table.text, "],\"metadata\":%.*s}", STR_ARG(metadata));
    return buf_finish(&table.text, arena);
}

static bool get_metrics(Call *call, MetricSet set, Error *err)
{
    Request request = {.query.set = set};
    Micros began_at = clock_monotonic();
    Arena sums = {0};
    Metrics metrics;
    bool ok =
        read_request(call, &request, err) &&
        store_measure(call->services->store, &request.query, &sums, &metrics, err) &&
        call_reply(call, 200,
                   show_metrics(call->arena, &request, metrics, clock_monotonic() - began_at));
    arena_release(&sums);
    return ok;
}

bool get_event_metrics(Call *call, Error *err)
{
    return get_metrics(call, METRICS_OF_EVENTS, err);
}

bool get_attempt_metrics(Call *call, Error *err)
{
    return get_metrics(call, METRICS_OF_ATTEMPTS, err);
}
