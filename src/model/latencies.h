/* latencies.h: a histogram of milliseconds that can be added to another, or taken from it. Pure.
 *
 * Values below 64 have a bin each. Above that each doubling has 32, so the middle of a bin is
 * within 1.6% of all that it holds. Bins are stored by their index: never change this rule. */
#pragma once

#include "base/arena.h"

#define LATENCY_BINS 864 /* Up to 24 days. Longer values fall in the last. */

typedef struct {
    int index;
    int64_t count;
} LatencyBin;

/* A zeroed one is empty. */
typedef struct {
    LatencyBin *bins; /* Those in use, in order. */
    size_t bin_count;
    int64_t sum; /* Exact. */
} Latencies;

LatencyBin latency_bin(int64_t millis); /* With that one value, which is not negative. */

/* Adds each of `more` that many times. Only this may have filled *latencies. */
void latencies_add(Arena *arena, Latencies *latencies, Latencies more, int times);
int64_t latencies_count(Latencies latencies);
/* For a fraction from 0 to 1, interpolated between the two nearest values. There must be one. */
double latencies_percentile(Latencies latencies, double fraction);
