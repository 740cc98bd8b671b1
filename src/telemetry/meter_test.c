#include "telemetry/meter.h"

#include "base/encoding.h"
#include "base/testing.h"
#include "base/thread.h"
#include "telemetry/prometheus.h"

enum { THREADS = 20, TOPICS = 2 * MAX_SERIES };

static void *count_each_topic(void *unused)
{
    Arena scratch = {0};
    for (int i = 0; i < TOPICS; i++)
        meter_count(METRIC_EVENTS_MATCHED, LABELS(decimal_encode(&scratch, i)));
    arena_release(&scratch);
    return unused;
}

TEST(threads_that_race_for_new_series_lose_no_count_and_keep_to_the_limit)
{
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        threads[i] = thread_start("counter", count_each_topic, NULL);
    meter_read(arena);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);

    Points all = meter_read(arena)->of[METRIC_EVENTS_MATCHED];
    CHECK_EQ(all.count, MAX_SERIES + 1);
    for (size_t i = 0; i < MAX_SERIES; i++)
        CHECK_EQ(all.points[i].value, THREADS);
    CHECK_STR(all.points[MAX_SERIES].labels.values[0], "(other)");
    CHECK_EQ(all.points[MAX_SERIES].value, THREADS * (TOPICS - MAX_SERIES));
}

TEST(a_bucket_holds_its_bound_and_those_above_count_it_too)
{
    Micros times[] = {-5, MILLIS(1), MILLIS(1) + 1, HOURS(1)};
    for (size_t i = 0; i < COUNT_OF(times); i++)
        meter_time(METRIC_ATTEMPT_DURATION, LABELS(STR("a\"\\\n")), times[i]);

    const char *text = prometheus_text(arena, meter_read(arena)).ptr;
    CHECK_MENTIONS(text, "_bucket{type=\"a\\\"\\\\\\n\",le=\"0.00025\"} 1\n");
    CHECK_MENTIONS(text, "n\",le=\"0.001\"} 2\n");
    CHECK_MENTIONS(text, "n\",le=\"0.0025\"} 3\n");
    CHECK_MENTIONS(text, "n\",le=\"1800\"} 3\n");
    CHECK_MENTIONS(text, "n\",le=\"+Inf\"} 4\n");
    CHECK_MENTIONS(text, "n\"} 3600.002001\n");
    CHECK_MENTIONS(text, ",le=\"0.075\"}");
}

TEST(rare_counters_start_at_zero_and_gauges_wait_to_be_set)
{
    const char *text = prometheus_text(arena, meter_read(arena)).ptr;
    CHECK_MENTIONS(text, "\npostern_dead_letters_total{reason=\"too_large\"} 0\n");
    CHECK_MENTIONS(text, "\npostern_commit_failures_total 0\n");
    CHECK(!strstr(text, "\npostern_disk_free_bytes"));
}
