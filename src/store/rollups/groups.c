#include "store/rollups/groups.h"

#include "base/json.h"

#include <stdio.h>

typedef struct {
    MapNode node;
    Link link;
    MetricRow row;
} Group;

typedef struct {
    size_t bucket;
    Facets facets;
    int64_t count;
    Latencies latencies;
    char number[sizeof "-2147483648"];
} Addition;

static Str value_of(Addition *addition, Dimension dimension)
{
    const Facets *facets = &addition->facets;
    switch (dimension) {
    case DIMENSION_TENANT:
        return facets->tenant_id;
    case DIMENSION_DESTINATION:
        return facets->destination;
    case DIMENSION_TOPIC:
        return facets->topic;
    case DIMENSION_DESTINATION_TYPE:
        return facets->destination_type;
    case DIMENSION_STATUS:
        return facets->succeeded ? STR("success") : STR("failed");
    case DIMENSION_CODE:
        return facets->code;
    case DIMENSION_MANUAL:
        return facets->manual ? STR("true") : STR("false");
    default:
        snprintf(addition->number, sizeof addition->number, "%d", facets->number);
        return str_from(addition->number);
    }
}

static bool passes(const MetricsQuery *query, Addition *addition, Dimension dimension)
{
    StrList allowed = query->filters[dimension];
    return allowed.count == 0 || str_list_has(allowed, value_of(addition, dimension));
}

static Totals *totals_for(Groups *groups, Addition *addition)
{
    const MetricsQuery *query = groups->query;
    groups->key.len = 0;
    buf_add(&groups->key, MAP_KEY(addition->bucket));
    for (size_t i = 0; i < query->dimension_count; i++) {
        Str value = value_of(addition, query->dimensions[i]);
        buf_add(&groups->key, str_cut(&value, '\0'));
        buf_add_char(&groups->key, '\0');
    }
    Group *group = MAP_FIND(&groups->by_key, buf_str(&groups->key), Group, node);
    if (!group) {
        Str key = arena_copy(groups->arena, buf_str(&groups->key));
        group = ARENA_NEW(groups->arena, Group);
        group->row.combination = str_skip(key, sizeof addition->bucket);
        group->row.bucket = addition->bucket;
        map_insert(&groups->by_key, &group->node, key);
        list_push(&groups->groups, &group->link);
    }
    return &group->row.totals;
}

static void add_to_its_group(Groups *groups, Addition *addition)
{
    const Facets *facets = &addition->facets;
    int64_t count = addition->count;
    Totals *totals = totals_for(groups, addition);
    totals->count += count;
    totals->succeeded += facets->succeeded ? count : 0;
    totals->first_attempts += facets->number == 1 && !facets->manual ? count : 0;
    totals->retries += facets->number > 1 ? count : 0;
    totals->manual += facets->manual ? count : 0;
    totals->number_sum += facets->number * count;
    if (groups->query->with_latencies)
        latencies_add(groups->arena, &totals->latencies, addition->latencies, 1);
}

static bool is_by_destination(const MetricsQuery *query)
{
    for (size_t i = 0; i < query->dimension_count; i++)
        if (query->dimensions[i] == DIMENSION_DESTINATION)
            return true;
    return false;
}

/* They count once for each destination if those are told apart, and otherwise once for any. */
static void add_by_matched_ids(Groups *groups, Addition *addition)
{
    Arena scratch = {0};
    Json *ids = NULL;
    if (!json_parse(&scratch, addition->facets.destination, &ids, &(Error){0}))
        ids = NULL;
    JSON_EACH_ITEM(id, ids) {
        addition->facets.destination = json_str(id);
        if (!passes(groups->query, addition, DIMENSION_DESTINATION))
            continue;
        add_to_its_group(groups, addition);
        if (!is_by_destination(groups->query))
            break;
    }
    arena_release(&scratch);
}

bool groups_admit(const Groups *groups, const Facets *facets)
{
    const MetricsQuery *query = groups->query;
    Addition addition = {.facets = *facets};
    bool is_admitted = facets->set == query->set;
    for (Dimension dimension = 0; is_admitted && dimension < DIMENSION_COUNT; dimension++) {
        bool is_list = query->set == METRICS_OF_EVENTS && dimension == DIMENSION_DESTINATION;
        is_admitted = is_list || passes(query, &addition, dimension);
    }
    return is_admitted;
}

void groups_add(Groups *groups, Micros time, const Facets *facets, int64_t count,
                Latencies latencies)
{
    const MetricsQuery *query = groups->query;
    Addition addition = {time_buckets_find(groups->buckets, time), *facets, count, latencies, ""};
    if (query->set == METRICS_OF_EVENTS &&
        (query->filters[DIMENSION_DESTINATION].count || is_by_destination(query)))
        add_by_matched_ids(groups, &addition);
    else
        add_to_its_group(groups, &addition);
}

static int by_combination_and_bucket(const void *a, const void *b)
{
    const MetricRow *left = *(const MetricRow *const *)a, *right = *(const MetricRow *const *)b;
    int order = str_cmp(left->combination, right->combination);
    return order ? order : (left->bucket > right->bucket) - (left->bucket < right->bucket);
}

Metrics groups_finish(Groups *groups)
{
    Metrics metrics = {.buckets = groups->buckets};
    metrics.rows = ARENA_ARRAY(groups->arena, const MetricRow *, groups->groups.count);
    LIST_EACH(group, &groups->groups, Group, link)
        if (group->row.totals.count > 0)
            metrics.rows[metrics.count++] = &group->row;
    qsort(metrics.rows, metrics.count, sizeof(MetricRow *), by_combination_and_bucket);
    map_free(&groups->by_key, NULL);
    buf_free(&groups->key);
    return metrics;
}
