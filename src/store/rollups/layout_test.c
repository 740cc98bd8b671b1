#include "store/rollups/layout.h"

#include "base/buf.h"
#include "base/testing.h"

static Micros at(const char *text)
{
    Micros time;
    CHECK(time_parse(str_from(text), &time));
    return time;
}

/* How many of each width, in order, and the seconds of each piece of the log. */
static Str plan(Scope scope, Granularity granularity, const char *from, const char *until)
{
    RollupProgress progress = {0};
    CHECK(rollup_progress_expire(&progress, at("2024-03-31T12:30:00Z"), TIME_NONE));
    Plan found = plan_span(arena, &progress, scope, granularity, (TimeSpan){at(from), at(until)});
    Buf text = {0};
    for (const Piece *piece = found.pieces; piece < found.pieces + found.count; piece++) {
        double length = (double)(piece->span.until - piece->span.from);
        if (piece->is_from_log)
            buf_printf(&text, "log:%g ", length / SECONDS(1));
        else
            buf_printf(&text, "%g%c ", length / (double)width_length(piece->width),
                       "smhd"[piece->width]);
    }
    return str_trim(buf_finish(&text, arena));
}

#define BY(count, unit) ((Granularity){count, unit})

TEST(a_chart_reads_the_log_only_for_edges_that_no_roll_up_fits)
{
    CHECK_STR(plan(SCOPE_TENANT, BY(1, 'd'), "2024-03-02T00:00:00Z", "2024-04-01T00:00:00Z"),
              "30d");
    CHECK_STR(plan(SCOPE_TENANT, BY(1, 'd'), "2024-03-01T12:29:45Z", "2024-03-31T12:29:45Z"),
              "log:15 30m 11h 29d 12h 29m log:45");
    CHECK_STR(plan(SCOPE_SERVER, BY(1, 'm'), "2024-03-31T12:14:45.5Z", "2024-03-31T12:29:45.5Z"),
              "log:0.5 14s 14m 45s log:0.5");
}

TEST(no_roll_up_straddles_two_buckets)
{
    const char *from = "2024-03-31T11:00:00Z", *until = "2024-03-31T12:00:00Z";
    CHECK_STR(plan(SCOPE_SERVER, BY(60, 'm'), from, until), "1h");
    CHECK_STR(plan(SCOPE_SERVER, BY(7, 'm'), from, until), "60m");
    CHECK_STR(plan(SCOPE_SERVER, BY(10, 's'), from, until), "3600s");
    CHECK_STR(plan(SCOPE_TENANT, BY(10, 's'), from, until), "log:3600");
}

TEST(the_log_stands_in_for_what_has_expired)
{
    CHECK_STR(plan(SCOPE_SERVER, BY(1, 's'), "2024-03-31T09:59:00Z", "2024-03-31T10:01:00Z"),
              "log:60 60s");
    CHECK_STR(plan(SCOPE_TENANT, BY(0, 0), "2024-01-01T22:30:00Z", "2024-01-03T00:00:00Z"),
              "log:1800 1h 1d");
}

TEST(a_tenant_is_always_stored_in_the_same_shard)
{
    CHECK_EQ(shard_of(STR("acme")), 12);
}
