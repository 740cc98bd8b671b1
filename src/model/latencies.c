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

/* The position of the first bin whose index is not lower. */
static size_t search(const Latencies *latencies, int index)
{
    size_t at = 0;
    for (size_t end = latencies->bin_count; at < end;) {
        size_t middle = (at + end) / 2;
        if (latencies->bins[middle].index < index)
            at = middle + 1;
        else
            end = middle;
    }
    return at;
}

static void insert(Arena *arena, Latencies *latencies, size_t at, LatencyBin bin)
{
    size_t later = latencies->bin_count - at;
    ARENA_APPEND(arena, latencies->bins, latencies->bin_count, bin);
    memmove(&latencies->bins[at + 1], &latencies->bins[at], later * sizeof bin);
    latencies->bins[at] = bin;
}

void latencies_add(Arena *arena, Latencies *latencies, Latencies more, int times)
{
    latencies->sum += times * more.sum;
    size_t at = more.bin_count ? search(latencies, more.bins[0].index) : 0;
    for (size_t i = 0; i < more.bin_count; i++, at++) {
        LatencyBin bin = {more.bins[i].index, times * more.bins[i].count};
        while (at < latencies->bin_count && latencies->bins[at].index < bin.index)
            at++;
        if (at < latencies->bin_count && latencies->bins[at].index == bin.index)
            latencies->bins[at].count += bin.count;
        else
            insert(arena, latencies, at, bin);
    }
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
