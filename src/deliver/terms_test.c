#include "base/testing.h"
#include "deliver/retry.h"
#include "deliver/terms.h"

static Settings settings;
static Tenant tenant;
static Destination destination;

static DeliveryPolicy policy_of(const char *json)
{
    DeliveryPolicy policy = {0};
    Error err = {0};
    CHECK(delivery_policy_patch(arena, json_parse_own(arena, str_from(json)), &policy, &err));
    return policy;
}

/* The operator's for the tenant and for the destination, and the tenant's own. */
static Terms under(const char *for_tenant, const char *for_destination, const char *own)
{
    settings = (Settings){.delivery_timeout_seconds = 5,
                          .rate_limit_per_seconds = 1,
                          .retry = {.interval_seconds = 30, .max_limit = 2}};
    static Controls tenants, destinations;
    tenants = (Controls){.by_operator.policy = policy_of(for_tenant)};
    destinations = (Controls){.by_operator.policy = policy_of(for_destination),
                              .by_tenant.policy = policy_of(own)};
    tenant = (Tenant){.controls = &tenants};
    destination = (Destination){.disabled_at = TIME_NONE, .controls = &destinations};
    return terms_of(&settings, &tenant, &destination);
}

static bool is_gated(void)
{
    return terms_of(&settings, &tenant, &destination).is_gated;
}

TEST(each_key_comes_from_the_destination_then_the_tenant_then_the_server)
{
    Terms terms = under("{\"max_concurrency\": 2, \"retry_schedule\": [7]}",
                        "{\"max_concurrency\": 9}", "{}");
    CHECK_EQ(terms.limits.max_concurrency, 9);
    CHECK_EQ(retry_planned_delay(&terms.retry, 1), SECONDS(7));
    CHECK_EQ(retry_planned_delay(&terms.retry, 2), TIME_NEVER);
    CHECK_EQ(terms.timeout, SECONDS(5));

    terms = under("{\"circuit_breaker\": true}",
                  "{\"circuit_breaker\": false, \"retry_schedule\": []}", "{}");
    CHECK_EQ(terms.limits.breaker_failures, 0);
    CHECK_EQ(retry_planned_delay(&terms.retry, 1), TIME_NEVER);
}

static const char allowed[] =
    "{\"rate_limit\": {\"count\": 10, \"per_seconds\": 1}, \"max_concurrency\": 4,"
    " \"circuit_breaker\": {\"failures\": 6, \"max_age_seconds\": 60}}";

TEST(what_the_tenant_sets_applies_where_it_is_tighter)
{
    Terms terms = under(allowed, "{}",
                        "{\"rate_limit\": {\"count\": 60, \"per_seconds\": 30},"
                        " \"max_concurrency\": 3, \"timeout_seconds\": 4, \"retry_schedule\": [31],"
                        " \"circuit_breaker\": {\"max_age_seconds\": 59}}");
    CHECK(terms_check(&settings, &tenant, &destination, &(Error){0}));
    CHECK(terms.limits.burst == 10 && terms.limits.per_second == 2);
    CHECK(terms.limits.operators_burst == 10 && terms.limits.operators_per_second == 10);
    CHECK(terms.limits.max_concurrency == 3 && terms.timeout == SECONDS(4));
    CHECK(terms.limits.breaker_failures == 5 && terms.limits.max_parked == SECONDS(59));
    CHECK_EQ(retry_planned_delay(&terms.retry, 1), SECONDS(31));
}

TEST(what_is_looser_is_refused_by_name_and_has_no_effect_if_it_was_set_earlier)
{
    static const char *const looser[][2] = {
        {"rate_limit", "{\"count\": 11, \"per_seconds\": 1}"},
        {"max_concurrency", "5"},
        {"timeout_seconds", "6"},
        {"retry_schedule", "[29]"},
        {"retry_schedule", "[30, 59]"},
        {"retry_schedule", "[999, 999, 999]"},
        {"circuit_breaker", "false"},
        {"circuit_breaker", "{\"failures\": 7, \"max_age_seconds\": 60}"},
        {"circuit_breaker", "{\"max_age_seconds\": 61}"},
    };
    for (size_t i = 0; i < COUNT_OF(looser); i++) {
        Str own = arena_printf(arena, "{\"%s\": %s}", looser[i][0], looser[i][1]);
        Terms terms = under(allowed, "{}", own.ptr);
        Error err = {0};
        CHECK(!terms_check(&settings, &tenant, &destination, &err));
        CHECK_MENTIONS(err.details, looser[i][0]);
        CHECK(terms.limits.burst == 10 && terms.limits.per_second == 10);
        CHECK(terms.limits.max_concurrency == 4 && terms.timeout == SECONDS(5));
        CHECK(terms.limits.breaker_failures == 6 && terms.limits.max_parked == SECONDS(60));
        CHECK_EQ(retry_planned_delay(&terms.retry, 1), SECONDS(30));
    }
}

TEST(a_lane_is_gated_only_while_something_holds_it_back)
{
    CHECK(!under("{\"circuit_breaker\": true, \"timeout_seconds\": 1}", "{}", "{}").is_gated);
    destination.parked_at = 1;
    CHECK(is_gated());

    CHECK(under("{}", "{}", "{\"max_concurrency\": 1}").is_gated);
    destination.disabled_at = 1;
    CHECK(!is_gated());
    tenant.controls = &(Controls){.by_tenant.paused_at = 1};
    CHECK(is_gated());

    under("{}", "{}", "{}");
    destination.parked_at = 1; /* By a breaker that has since been turned off. */
    CHECK(!is_gated());
}
