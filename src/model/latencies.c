#include "model/latencies.h"

#define BINS_PER_DOUBLING 32

LatencyBin latency_bin(int64_t millis)
{
    int shift = 0;
    for (millis = MIN(millis, INT32_MAX); millis >= 2L * BINS_PER_DOUBLING; millis >>= 1)
        shift++;
    return (LatencyBin){.index = shift * BINS_PER_DOUBLING + (int)millis, .count = 1};
}

static double middle_of(int index)
{
    int shift = MAX(index / BINS_PER_DOUBLING - 1, 0);
    int64_t lowest = (int64_t)(index - shift * BINS_PER_DOUBLING) << shift;
    return (double)lowest + (double)((1 << shift) - 1) / 2;
}

static LatencyBin *find_or_insert(Arena *arena, Latencies *latencies, int index)
{
    size_t at = 0;
    for (size_t end = latencies->bin_count; at < end;) {
        size_t middle = (at + end) / 2;
        if (latencies->bins[middle].index < index)
            at = middle + 1;
        else
            end = middle;
    }
    if (at == latencies->bin_count || latencies->bins[at].index != index) {
        size_t later = latencies->bin_count - at;
        LatencyBin empty = {.index = index};
        ARENA_APPEND(arena, latencies->bins, latencies->bin_count, empty);
        memmove(&latencies->bins[at + 1], &latencies->bins[at], later * sizeof empty);
        latencies->bins[at] = empty;
    }
    return &latencies->bins[at];
}

void latencies_add(Arena *arena, Latencies *latencies, Latencies more, int times)
{
    latencies->sum += times * more.sum;
    for (size_t i = 0; i < more.bin_count; i++)
        find_or_insert(arena, latencies, more.bins[i].index)->count += times * more.bins[i].count;
}

int64_t latencies_count(Latencies latencies)
{
    int64_t count = 0;
    for (size_t i = 0; i < latencies.bin_count; i++)
        count += latencies.bins[i].count;
    return count;
}

/* The smallest has rank 0. */
static double value_at(Latencies latencies, int64_t rank)
{
    size_t i = 0;
    for (; rank >= latencies.bins[i].count; i++)
        rank -= latencies.bins[i].count;
    return middle_of(latencies.bins[i].index);
}

double latencies_percentile(Latencies latencies, double fraction)
{
    int64_t last = latencies_count(latencies) - 1;
    double rank = fraction * (double)last;
    int64_t below = (int64_t)rank;
    double low = value_at(latencies, below), high = value_at(latencies, MIN(below + 1, last));
    return low + (high - low) * (rank - (double)below);
}
