#include "api/measures.h"

#include "base/number_text.h"

typedef enum { ALL, SUCCEEDED, FAILED, FIRST_ATTEMPTS, RETRIES, MANUAL, NUMBERS } Sum;

struct Measure {
    const char *name;
    enum { TOTAL, PER_SECOND, PER_ATTEMPT, MEAN_LATENCY, LATENCY_PERCENTILE } kind;
    Sum sum;
    double fraction; /* For a percentile. */
};

/* Events have those of the sum ALL that are no latency. */
static const Measure measures[] = {
    {"count", TOTAL, .sum = ALL},
    {"rate", PER_SECOND, .sum = ALL},
    {"successful_count", TOTAL, .sum = SUCCEEDED},
    {"successful_rate", PER_SECOND, .sum = SUCCEEDED},
    {"failed_count", TOTAL, .sum = FAILED},
    {"failed_rate", PER_SECOND, .sum = FAILED},
    {"error_rate", PER_ATTEMPT, .sum = FAILED},
    {"first_attempt_count", TOTAL, .sum = FIRST_ATTEMPTS},
    {"retry_count", TOTAL, .sum = RETRIES},
    {"manual_retry_count", TOTAL, .sum = MANUAL},
    {"avg_attempt_number", PER_ATTEMPT, .sum = NUMBERS},
    {"avg_latency", .kind = MEAN_LATENCY},
    {"p50_latency", LATENCY_PERCENTILE, .fraction = 0.50},
    {"p95_latency", LATENCY_PERCENTILE, .fraction = 0.95},
    {"p99_latency", LATENCY_PERCENTILE, .fraction = 0.99},
};

bool measure_needs_latencies(const Measure *measure)
{
    return measure->kind == MEAN_LATENCY || measure->kind == LATENCY_PERCENTILE;
}

const Measure *measure_find(MetricSet set, Str name)
{
    for (const Measure *measure = measures; measure < measures + COUNT_OF(measures); measure++) {
        bool is_of_events = measure->sum == ALL && !measure_needs_latencies(measure);
        if (str_eq(name, str_from(measure->name)) && (set == METRICS_OF_ATTEMPTS || is_of_events))
            return measure;
    }
    return NULL;
}

static int64_t sum_of(const Totals *totals, Sum sum)
{
    const int64_t sums[] = {
        [ALL] = totals->count,
        [SUCCEEDED] = totals->succeeded,
        [FAILED] = totals->count - totals->succeeded,
        [FIRST_ATTEMPTS] = totals->first_attempts,
        [RETRIES] = totals->retries,
        [MANUAL] = totals->manual,
        [NUMBERS] = totals->number_sum,
    };
    return sums[sum];
}

static void add_number(JsonOut object, const char *key, double value)
{
    json_add_raw(object, key, number_text(object.arena, value, NUMBER_JSON));
}

static void show_latency(JsonOut object, const Measure *measure, Latencies latencies)
{
    int64_t count = latencies_count(latencies);
    if (count <= 0)
        json_add_null(object, measure->name);
    else if (measure->kind == MEAN_LATENCY)
        add_number(object, measure->name, (double)latencies.sum / (double)count);
    else
        add_number(object, measure->name, latencies_percentile(latencies, measure->fraction));
}

void measure_show(JsonOut object, const Measure *measure, const Totals *totals, Micros length)
{
    int64_t sum = sum_of(totals, measure->sum);
    if (measure_needs_latencies(measure))
        show_latency(object, measure, totals->latencies);
    else if (measure->kind == TOTAL || sum == 0)
        json_add_int(object, measure->name, sum);
    else if (measure->kind == PER_SECOND)
        add_number(object, measure->name, (double)sum / ((double)length / SECONDS(1)));
    else
        add_number(object, measure->name, (double)sum / (double)totals->count);
}

static const char *const dimension_names[DIMENSION_COUNT] = {
    [DIMENSION_TENANT] = "tenant_id", [DIMENSION_DESTINATION] = "destination_id",
    [DIMENSION_TOPIC] = "topic",      [DIMENSION_DESTINATION_TYPE] = "destination_type",
    [DIMENSION_STATUS] = "status",    [DIMENSION_CODE] = "code",
    [DIMENSION_MANUAL] = "manual",    [DIMENSION_NUMBER] = "attempt_number",
};

size_t dimension_count(MetricSet set)
{
    return set == METRICS_OF_EVENTS ? DIMENSION_TOPIC + 1 : DIMENSION_COUNT;
}

const char *dimension_name(Dimension dimension)
{
    return dimension_names[dimension];
}

void dimension_show(JsonOut object, Dimension dimension, Str value)
{
    if (dimension == DIMENSION_MANUAL || dimension == DIMENSION_NUMBER)
        json_add_raw(object, dimension_name(dimension), value);
    else
        json_add_str(object, dimension_name(dimension), value);
}
