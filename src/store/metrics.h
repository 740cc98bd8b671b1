/* metrics.h: counts of events and attempts over time. They are exact, and include all that has been
 * committed. Operator events are left out. Threads: any; it blocks. */
#pragma once

#include "model/granularity.h"
#include "model/latencies.h"
#include "store/store.h"

#define METRICS_MAX_BUCKETS 100000

typedef enum { METRICS_OF_EVENTS, METRICS_OF_ATTEMPTS } MetricSet;

/* Values are text: "success" or "failed", "true" or "false", and numbers in plain decimal. */
typedef enum {
    DIMENSION_TENANT,
    DIMENSION_DESTINATION, /* An event counts once for each that it was matched to. */
    DIMENSION_TOPIC,
    /* For attempts only. */
    DIMENSION_DESTINATION_TYPE,
    DIMENSION_STATUS,
    DIMENSION_CODE,
    DIMENSION_MANUAL,
    DIMENSION_NUMBER,
    DIMENSION_COUNT,
} Dimension;

typedef struct {
    MetricSet set;
    Micros from, until; /* `until` is left out. */
    Granularity granularity;
    Dimension dimensions[DIMENSION_COUNT];
    size_t dimension_count;
    StrList filters[DIMENSION_COUNT]; /* An empty one allows anything. */
    bool with_latencies;
} MetricsQuery;

typedef struct {
    int64_t count;
    int64_t succeeded, first_attempts, retries, manual, number_sum;
    Latencies latencies;
} Totals;

typedef struct {
    Str combination; /* The value of each of the query's dimensions, with a NUL after it. */
    size_t bucket;
    Totals totals;
} MetricRow;

typedef struct {
    TimeBuckets buckets;
    const MetricRow **rows; /* Those that are not empty, by combination and then by bucket. */
    size_t count;
} Metrics;

/* One that needs too many buckets, too much memory or too long fails as ERR_BAD_REQUEST. */
MUST_USE bool store_measure(Store *store, const MetricsQuery *query, Arena *arena, Metrics *metrics,
                            Error *err);
