/* granularity.h: the steps in which metrics are shown, such as "15m" or "1M". Pure, and in UTC. */
#pragma once

#include "base/clock.h"
#include "base/error.h"

/* A zeroed one has no steps: the whole of a range is one bucket. */
typedef struct {
    int count;
    char unit; /* s, m, h, d, w, or M for months. */
} Granularity;

MUST_USE bool granularity_parse(Str text, Granularity *out, Error *err);
/* Whether every bucket begins at a multiple of `width`, which divides a day. */
bool granularity_is_multiple_of(Granularity granularity, Micros width);

/* Bucket i lasts from edges[i] until edges[i + 1]. */
typedef struct {
    Micros *edges;
    size_t count;
} TimeBuckets;

/* The buckets that a range touches. Steps count from 1970, and weeks from its first Sunday.
 * False if there are more than `limit`. */
MUST_USE bool time_buckets_make(Arena *arena, Granularity granularity, Micros from, Micros until,
                                size_t limit, TimeBuckets *out);
size_t time_buckets_find(TimeBuckets buckets, Micros time); /* It must be within them. */
