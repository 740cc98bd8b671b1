/* meter.h: the values of the instruments, for the whole process.
 * Threads: any. Recording takes no lock and no memory, but for the first use of a set of labels. */
#pragma once

#include "telemetry/instruments.h"

/* A value for each label of the instrument, in UTF-8. Never the id of a tenant or a destination. */
typedef struct {
    Str values[MAX_LABELS];
} Labels;

#define LABELS(...) ((Labels){{__VA_ARGS__}})
#define NO_LABELS ((Labels){0})

void meter_add(Metric metric, Labels labels, int64_t amount);
void meter_set(Metric metric, Labels labels, int64_t value); /* Never one that is added to. */
void meter_time(Metric metric, Labels labels, Micros took);  /* For a histogram. */

static inline void meter_count(Metric metric, Labels labels)
{
    meter_add(metric, labels, 1);
}

/* Has the function set gauges, from memory, before each reading. NULL ends that, and once this has
 * returned it is not running. */
void meter_observe_with(void (*function)(void *context), void *context);

/* One series, as it stood. */
typedef struct {
    Labels labels; /* The text lasts as long as the process. */
    int64_t value; /* Of a histogram, the sum. */
    int64_t buckets[BUCKET_COUNT];
} Point;

/* Oldest first, so a series has the same place in every later reading. */
typedef struct {
    Point *points;
    size_t count;
} Points;

typedef struct {
    Micros since, time; /* By the wall clock. */
    Points of[METRIC_COUNT];
} Reading;

Reading *meter_read(Arena *arena);

int64_t point_count(const Point *point); /* How many times a histogram holds. */
