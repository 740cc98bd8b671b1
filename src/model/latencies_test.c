#include "model/latencies.h"

#include "base/testing.h"

static void add(Latencies *latencies, int64_t millis, int times)
{
    LatencyBin bin = latency_bin(millis);
    latencies_add(arena, latencies, (Latencies){&bin, 1, millis}, times);
}

static double as_shown(int64_t millis)
{
    LatencyBin bin = latency_bin(millis);
    CHECK(bin.index < LATENCY_BINS);
    return latencies_percentile((Latencies){&bin, 1, millis}, 0.5);
}

TEST(small_values_are_exact_and_the_rest_within_one_part_in_64)
{
    for (int64_t millis = 0; millis <= INT32_MAX; millis += 1 + millis / 1000) {
        double error = as_shown(millis) - (double)millis;
        CHECK(MAX(error, -error) <= (millis < 64 ? 0 : (double)millis / 64));
    }
    CHECK(as_shown(INT64_MAX) == as_shown(INT32_MAX));
}

TEST(a_percentile_lies_between_its_two_nearest_values)
{
    Latencies latencies = {0};
    add(&latencies, 40, 1);
    add(&latencies, 10, 2);
    add(&latencies, 20, 1);
    CHECK(latencies_percentile(latencies, 0) == 10);
    CHECK(latencies_percentile(latencies, 0.5) == 15);
    CHECK(latencies_percentile(latencies, 1) == 40);
}

TEST(what_is_taken_out_again_counts_for_nothing)
{
    Latencies latencies = {0};
    add(&latencies, 1, 3);
    add(&latencies, 7, 1);
    add(&latencies, 1, -3);
    CHECK_EQ(latencies_count(latencies), 1);
    CHECK_EQ(latencies.sum, 7);
    CHECK(latencies_percentile(latencies, 0) == 7);
}
