#include "telemetry/trace.h"

#include "base/testing.h"

#define TRACE "4bf92f3577b34da6a3ce929d0e0e4736"
#define SPAN "00f067aa0ba902b7"
#define SAMPLED "00-" TRACE "-" SPAN "-01"

TEST(a_traceparent_is_read_as_the_standard_says)
{
    const char *same[] = {SAMPLED, " " SAMPLED "\t", "00-" TRACE "-" SPAN "-03",
                          "01-" TRACE "-" SPAN "-01-more"};
    for (size_t i = 0; i < COUNT_OF(same); i++)
        CHECK_STR(trace_format(arena, trace_parse(str_from(same[i]))), SAMPLED);
    CHECK(!trace_parse(STR("00-" TRACE "-" SPAN "-02")).is_sampled);

    const char *malformed[] = {
        NULL,
        SAMPLED "-more",
        SAMPLED "0",
        "00-" TRACE "-" SPAN,
        "ff-" TRACE "-" SPAN "-01",
        "00-" TRACE "-00F067AA0BA902B7-01",
        "00-" TRACE "-0000000000000000-01",
        "00-00000000000000000000000000000000-" SPAN "-01",
    };
    for (size_t i = 0; i < COUNT_OF(malformed); i++) {
        TraceContext context = trace_parse(str_from(malformed[i]));
        CHECK(!context.span_id && !context.is_sampled);
    }
}

static bool keeps(Sampler sampler, const char *traceparent)
{
    return trace_child(sampler, trace_parse(str_from(traceparent))).is_sampled;
}

TEST(a_ratio_goes_by_the_end_of_the_trace_id_unless_the_parent_decides)
{
    /* a3ce929d0e0e4736 is 0.6399 of the way up. */
    CHECK(keeps((Sampler){.ratio = 0.64}, "00-" TRACE "-" SPAN "-00"));
    CHECK(!keeps((Sampler){.ratio = 0.63}, SAMPLED));
    CHECK(keeps((Sampler){.ratio = 1}, "00-ffffffffffffffffffffffffffffffff-" SPAN "-00"));
    CHECK(keeps((Sampler){.follows_parent = true}, SAMPLED));
    CHECK(!keeps((Sampler){.follows_parent = true}, NULL));
    CHECK(!keeps((Sampler){.follows_parent = true, .ratio = 1}, "00-" TRACE "-" SPAN "-00"));
}

TEST(a_numbered_child_is_the_same_each_time)
{
    TraceContext parent = trace_parse(STR(SAMPLED)), first = trace_numbered_child(parent, 1);
    CHECK(first.span_id == trace_numbered_child(parent, 1).span_id);
    CHECK(first.span_id != trace_numbered_child(parent, 2).span_id);
    CHECK(first.span_id != parent.span_id);
}
