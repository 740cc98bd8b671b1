/* Series are only ever added, and never changed or freed, which is why finding one needs no lock.
 * Each has a row of cells for every stripe of threads, so that no two cores fight over a line. */
#include "telemetry/meter.h"

#include "base/prefetch.h"
#include "telemetry/process.h"

#include <pthread.h>
#include <stdatomic.h>

#define STRIPES 16
#define CHAINS 64

typedef _Atomic int64_t Cell;

typedef struct Series {
    struct Series *next_in_chain, *older;
    Labels labels;
    size_t width; /* Of a row: the value, any buckets, and padding. */
    Cell *cells;
} Series;

typedef struct {
    Series *_Atomic chains[CHAINS];
    Series *_Atomic overflow; /* Once the family is full. */
    Series *newest;
    size_t count;
} Family;

static Family families[METRIC_COUNT];
static pthread_mutex_t families_lock = PTHREAD_MUTEX_INITIALIZER;
static Arena forever;
static Micros started_at;

static pthread_mutex_t observer_lock = PTHREAD_MUTEX_INITIALIZER;
static void (*observer)(void *context);
static void *observer_context;

/* Finding a series. */

static Series *_Atomic *chain_for(Family *family, const Labels *labels)
{
    enum { TELLING_BYTES = 4 }; /* Routes and topics differ most at their ends. */
    uint64_t hash = 0;
    for (size_t i = 0; i < MAX_LABELS; i++) {
        Str value = labels->values[i];
        hash = hash * 31 + value.len +
               str_hash(str_skip(value, value.len - MIN(value.len, TELLING_BYTES)));
    }
    return &family->chains[hash % CHAINS];
}

static bool labels_eq(const Labels *a, const Labels *b)
{
    for (size_t i = 0; i < MAX_LABELS; i++)
        if (!str_eq(a->values[i], b->values[i]))
            return false;
    return true;
}

static Series *find(Family *family, const Labels *labels)
{
    Series *series = *chain_for(family, labels);
    while (series && !labels_eq(&series->labels, labels))
        series = series->next_in_chain;
    return series;
}

/* With the lock. */
static Series *find_or_add(Metric metric, const Labels *labels)
{
    Family *family = &families[metric];
    Series *series = find(family, labels);
    if (series)
        return series;

    series = ARENA_NEW(&forever, Series);
    for (size_t i = 0; i < MAX_LABELS; i++)
        series->labels.values[i] = arena_copy(&forever, labels->values[i]);
    size_t cells = instruments[metric].kind == INSTRUMENT_HISTOGRAM ? 1 + BUCKET_COUNT : 1;
    size_t row_bytes = roundup(cells * sizeof(Cell), CACHE_LINE);
    series->width = row_bytes / sizeof(Cell);
    series->cells =
        memset(must(aligned_alloc(CACHE_LINE, STRIPES * row_bytes)), 0, STRIPES * row_bytes);

    series->older = family->newest;
    family->newest = series;
    family->count++;
    Series *_Atomic *chain = chain_for(family, labels);
    series->next_in_chain = *chain;
    *chain = series;
    return series;
}

static Series *admit(Metric metric, Labels labels)
{
    Family *family = &families[metric];
    pthread_mutex_lock(&families_lock);
    bool overflows = family->count >= MAX_SERIES && !find(family, &labels);
    for (size_t i = 0; overflows && i < MAX_LABELS && instruments[metric].labels[i]; i++)
        labels.values[i] = OTHER_LABEL;
    Series *series = find_or_add(metric, &labels);
    if (overflows)
        family->overflow = series;
    pthread_mutex_unlock(&families_lock);
    return series;
}

static Series *series_for(Metric metric, const Labels *labels)
{
    Family *family = &families[metric];
    Series *overflow = family->overflow; /* First: once it is set, no series is added. */
    Series *series = find(family, labels);
    return series ? series : overflow ? overflow : admit(metric, *labels);
}

/* Recording. */

static Cell *own_row(Metric metric, const Labels *labels)
{
    static atomic_size_t threads_seen;
    static _Thread_local size_t own_number;
    if (!own_number)
        own_number = ++threads_seen;
    Series *series = series_for(metric, labels);
    return series->cells + own_number % STRIPES * series->width;
}

void meter_add(Metric metric, Labels labels, int64_t amount)
{
    atomic_fetch_add_explicit(own_row(metric, &labels), amount, memory_order_relaxed);
}

void meter_set(Metric metric, Labels labels, int64_t value)
{
    atomic_store_explicit(series_for(metric, &labels)->cells, value, memory_order_relaxed);
}

void meter_time(Metric metric, Labels labels, Micros took)
{
    took = MAX(took, 0); /* Nodes' clocks differ, and any can be set back. */
    size_t bucket = 0;
    while (bucket < COUNT_OF(bucket_bounds) && took > bucket_bounds[bucket])
        bucket++;
    Cell *row = own_row(metric, &labels);
    atomic_fetch_add_explicit(row, took, memory_order_relaxed);
    atomic_fetch_add_explicit(row + 1 + bucket, 1, memory_order_relaxed);
}

/* Reading. */

void meter_observe_with(void (*function)(void *context), void *context)
{
    pthread_mutex_lock(&observer_lock);
    observer = function;
    observer_context = context;
    pthread_mutex_unlock(&observer_lock);
}

__attribute__((constructor)) static void note_start(void)
{
    started_at = clock_wall();
}

static void add_expected_series(void)
{
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        const Instrument *instrument = &instruments[metric];
        if (!instrument->labels[0] && instrument->kind != INSTRUMENT_GAUGE)
            series_for(metric, &NO_LABELS);
        for (Str rest = str_from(instrument->expected); rest.ptr;)
            series_for(metric, &LABELS(str_cut(&rest, ' ')));
    }
    meter_set(METRIC_BUILD_INFO, LABELS(STR(POSTERN_VERSION)), 1);
    meter_set(METRIC_PROCESS_START_TIME, NO_LABELS, started_at);
}

static void observe(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, add_expected_series);

    pthread_mutex_lock(&observer_lock);
    ProcessUsage usage = process_usage();
    meter_set(METRIC_PROCESS_CPU, NO_LABELS, usage.cpu_time);
    meter_set(METRIC_PROCESS_RESIDENT_MEMORY, NO_LABELS, usage.resident_bytes);
    meter_set(METRIC_PROCESS_OPEN_FILES, NO_LABELS, usage.open_files);
    meter_set(METRIC_PROCESS_MAX_FILES, NO_LABELS, usage.max_files);
    if (observer)
        observer(observer_context);
    pthread_mutex_unlock(&observer_lock);
}

static Point read_series(const Series *series, size_t bucket_count)
{
    Point point = {.labels = series->labels};
    for (size_t stripe = 0; stripe < STRIPES; stripe++) {
        Cell *row = series->cells + stripe * series->width;
        point.value += atomic_load_explicit(row, memory_order_relaxed);
        for (size_t i = 0; i < bucket_count; i++)
            point.buckets[i] += atomic_load_explicit(row + 1 + i, memory_order_relaxed);
    }
    return point;
}

static Points read_family(Arena *arena, Metric metric)
{
    pthread_mutex_lock(&families_lock);
    const Series *series = families[metric].newest;
    size_t count = families[metric].count;
    pthread_mutex_unlock(&families_lock);

    size_t bucket_count = instruments[metric].kind == INSTRUMENT_HISTOGRAM ? BUCKET_COUNT : 0;
    Points all = {ARENA_ARRAY(arena, Point, count), count};
    for (; series; series = series->older)
        all.points[--count] = read_series(series, bucket_count);
    return all;
}

Reading *meter_read(Arena *arena)
{
    observe();
    Reading *reading = ARENA_NEW(arena, Reading);
    reading->since = started_at;
    reading->time = clock_wall();
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        reading->of[metric] = read_family(arena, metric);
    return reading;
}

int64_t point_count(const Point *point)
{
    int64_t count = 0;
    for (size_t i = 0; i < BUCKET_COUNT; i++)
        count += point->buckets[i];
    return count;
}
