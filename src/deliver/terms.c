#include "deliver/terms.h"

#include "deliver/retry.h"

#define OPERATOR_TIMEOUT SECONDS(30)

static DeliveryPolicy operators_policy(const Settings *settings, const Tenant *tenant,
                                       const Destination *destination)
{
    DeliveryPolicy server = {
        .rate_limit = {settings->rate_limit_count, settings->rate_limit_per_seconds},
        .max_concurrency = settings->destination_max_concurrency,
        .timeout_seconds = settings->delivery_timeout_seconds,
        .breaker = {true, settings->breaker_failures, settings->breaker_max_age_seconds},
    };
    DeliveryPolicy policy =
        delivery_policy_inherit(controls_or_none(destination->controls)->by_operator.policy,
                                &controls_or_none(tenant->controls)->by_operator.policy);
    return delivery_policy_inherit(policy, &server);
}

static RetrySettings retry_under(const DeliveryPolicy *policy, RetrySettings otherwise)
{
    return policy->has_retry_schedule ? (RetrySettings){.schedule = policy->retry_schedule}
                                      : otherwise;
}

static double per_second(RateLimit rate)
{
    return rate.count ? (double)rate.count / (double)rate.per_seconds : 0;
}

/* For limits where 0 is none. */
#define TIGHTER(a, b) ((a) > 0 && (b) > 0 ? MIN(a, b) : MAX(a, b))
#define EXCEEDS(value, limit) ((limit) > 0 && (value) > (limit))

/* More retries than the operator allows, or one of them sooner. */
static bool retries_harder(const DeliveryPolicy *own, const RetrySettings *allowed)
{
    for (size_t i = 0; own->has_retry_schedule && i < own->retry_schedule.count; i++)
        if (SECONDS(own->retry_schedule.items[i]) < retry_planned_delay(allowed, (int)i + 1))
            return true;
    return false;
}

static bool breaks_later(Breaker own, Breaker allowed)
{
    return own.is_set && allowed.failures &&
           (!own.failures || own.failures > allowed.failures ||
            own.max_age_seconds > allowed.max_age_seconds);
}

Terms terms_of(const Settings *settings, const Tenant *tenant, const Destination *destination)
{
    DeliveryPolicy allowed = operators_policy(settings, tenant, destination);
    const DeliveryPolicy *own = &controls_or_none(destination->controls)->by_tenant.policy;
    Breaker breaker = own->breaker.is_set && !breaks_later(own->breaker, allowed.breaker)
                          ? own->breaker
                          : allowed.breaker;
    Terms terms = {
        .limits =
            {
                .is_paused = controls_paused_at(tenant->controls) ||
                             controls_paused_at(destination->controls),
                .burst = TIGHTER(own->rate_limit.count, allowed.rate_limit.count),
                .per_second = TIGHTER(per_second(own->rate_limit), per_second(allowed.rate_limit)),
                .operators_burst = allowed.rate_limit.count,
                .operators_per_second = per_second(allowed.rate_limit),
                .max_concurrency = TIGHTER(own->max_concurrency, allowed.max_concurrency),
                .breaker_failures = breaker.failures,
                .max_parked = SECONDS(breaker.max_age_seconds),
                .enablings = destination->enablings,
            },
        .parked_at = breaker.failures ? destination->parked_at : 0,
        .timeout = SECONDS(TIGHTER(own->timeout_seconds, allowed.timeout_seconds)),
        .retry = retry_under(&allowed, settings->retry),
    };
    if (!retries_harder(own, &terms.retry))
        terms.retry = retry_under(own, terms.retry);
    /* A disabled destination's deliveries are only to be skipped, which needs no pace. */
    bool is_limited = terms.limits.burst || terms.limits.max_concurrency || terms.parked_at;
    terms.is_gated =
        terms.limits.is_paused || (is_limited && !destination_is_disabled(destination));
    return terms;
}

Terms terms_of_operator_lane(void)
{
    /* A sink that is down is parked, so these are spent only on one that refuses: a month's worth.
     */
    static const int64_t delays[] = {1,     2,     5,      10,     30,     60,     120,
                                     300,   600,   1800,   3600,   3600,   7200,   14400,
                                     28800, 86400, 172800, 345600, 691200, 1382400};
    return (Terms){
        .limits.breaker_failures = DEFAULT_BREAKER_FAILURES,
        .is_gated = true,
        .timeout = OPERATOR_TIMEOUT,
        .retry.schedule = {delays, COUNT_OF(delays)},
    };
}

bool terms_check(const Settings *settings, const Tenant *tenant, const Destination *destination,
                 Error *err)
{
    DeliveryPolicy allowed = operators_policy(settings, tenant, destination);
    RetrySettings retry = retry_under(&allowed, settings->retry);
    const DeliveryPolicy *own = &controls_or_none(destination->controls)->by_tenant.policy;
    const struct {
        const char *key;
        bool is_looser;
    } keys[] = {
        {"rate_limit", EXCEEDS(per_second(own->rate_limit), per_second(allowed.rate_limit))},
        {"max_concurrency", EXCEEDS(own->max_concurrency, allowed.max_concurrency)},
        {"timeout_seconds", EXCEEDS(own->timeout_seconds, allowed.timeout_seconds)},
        {"retry_schedule", retries_harder(own, &retry)},
        {"circuit_breaker", breaks_later(own->breaker, allowed.breaker)},
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i].is_looser)
            return fail_field(err, "delivery_policy.%s is looser than the operator allows",
                              keys[i].key);
    return true;
}
