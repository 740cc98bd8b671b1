#include "model/controls.h"

#define MAX_TIMEOUT_SECONDS 86400
#define MAX_RETRIES 100
#define MAX_RETRY_DELAY_SECONDS 31536000
#define MAX_RATE_COUNT 1000000
#define MAX_RATE_SECONDS 86400
#define MAX_POLICY_CONCURRENCY 1000000
#define MAX_BREAKER_FAILURES 1000000
#define MAX_PARKED_SECONDS 31536000
#define DEFAULT_PARKED_SECONDS 259200

static bool read_number(Json *value, const char *name, int64_t max, int64_t *out, Error *err)
{
    return (json_to_int(value, out) && *out >= 1 && *out <= max) ||
           fail_field(err, "delivery_policy.%s must be a whole number from 1 to %lld", name,
                      (long long)max);
}

static bool read_rate_limit(Arena *arena, Json *value, DeliveryPolicy *policy, Error *err)
{
    (void)arena;
    RateLimit *rate = &policy->rate_limit;
    if (yyjson_obj_size(value) != 2)
        return fail_field(err, "delivery_policy.rate_limit must hold just count and per_seconds");
    return read_number(json_field(value, "count"), "rate_limit.count", MAX_RATE_COUNT, &rate->count,
                       err) &&
           read_number(json_field(value, "per_seconds"), "rate_limit.per_seconds", MAX_RATE_SECONDS,
                       &rate->per_seconds, err);
}

static bool read_concurrency(Arena *arena, Json *value, DeliveryPolicy *policy, Error *err)
{
    (void)arena;
    return read_number(value, "max_concurrency", MAX_POLICY_CONCURRENCY, &policy->max_concurrency,
                       err);
}

static bool read_timeout(Arena *arena, Json *value, DeliveryPolicy *policy, Error *err)
{
    (void)arena;
    return read_number(value, "timeout_seconds", MAX_TIMEOUT_SECONDS, &policy->timeout_seconds,
                       err);
}

static bool read_retry_schedule(Arena *arena, Json *value, DeliveryPolicy *policy, Error *err)
{
    if (!yyjson_is_arr(value) || yyjson_arr_size(value) > MAX_RETRIES)
        return fail_field(err, "delivery_policy.retry_schedule must be a list of at most %d delays",
                          MAX_RETRIES);
    int64_t *delays = ARENA_ARRAY(arena, int64_t, yyjson_arr_size(value));
    size_t count = 0;
    JSON_EACH_ITEM(item, value)
        if (!read_number(item, "retry_schedule: each delay", MAX_RETRY_DELAY_SECONDS,
                         &delays[count++], err))
            return false;
    policy->has_retry_schedule = true;
    policy->retry_schedule = (IntList){delays, count};
    return true;
}

static bool read_breaker(Arena *arena, Json *value, DeliveryPolicy *policy, Error *err)
{
    (void)arena;
    Breaker *breaker = &policy->breaker;
    *breaker = (Breaker){true, yyjson_is_false(value) ? 0 : DEFAULT_BREAKER_FAILURES,
                         DEFAULT_PARKED_SECONDS};
    Json *failures = json_field(value, "failures"), *age = json_field(value, "max_age_seconds");
    size_t known = (failures != NULL) + (age != NULL);
    if (!yyjson_is_bool(value) && (!yyjson_is_obj(value) || yyjson_obj_size(value) != known))
        return fail_field(err, "delivery_policy.circuit_breaker must be true, false, or an object "
                               "with failures and max_age_seconds");
    return (!failures || read_number(failures, "circuit_breaker.failures", MAX_BREAKER_FAILURES,
                                     &breaker->failures, err)) &&
           (!age || read_number(age, "circuit_breaker.max_age_seconds", MAX_PARKED_SECONDS,
                                &breaker->max_age_seconds, err));
}

typedef struct {
    const char *name;
    bool (*read)(Arena *arena, Json *value, DeliveryPolicy *policy, Error *err);
} Key;

static const Key keys[] = {
    {"rate_limit", read_rate_limit},   {"max_concurrency", read_concurrency},
    {"timeout_seconds", read_timeout}, {"retry_schedule", read_retry_schedule},
    {"circuit_breaker", read_breaker},
};

void delivery_policy_yield(Json *request, DeliveryPolicy *policy)
{
    if (yyjson_is_null(request))
        *policy = (DeliveryPolicy){0};
    if (json_field(request, "rate_limit"))
        policy->rate_limit = (RateLimit){0};
    if (json_field(request, "max_concurrency"))
        policy->max_concurrency = 0;
    if (json_field(request, "timeout_seconds"))
        policy->timeout_seconds = 0;
    if (json_field(request, "retry_schedule"))
        policy->has_retry_schedule = false;
    if (json_field(request, "circuit_breaker"))
        policy->breaker = (Breaker){0};
}

static bool read_key(Arena *arena, Str name, Json *value, DeliveryPolicy *policy, Error *err)
{
    for (const Key *key = keys; key < keys + COUNT_OF(keys); key++)
        if (str_eq(name, str_from(key->name)))
            return yyjson_is_null(value) || key->read(arena, value, policy, err);
    return fail_field(err, "delivery_policy.%.*s is unknown", STR_ARG(name));
}

bool delivery_policy_patch(Arena *arena, Json *request, DeliveryPolicy *policy, Error *err)
{
    if (request && !yyjson_is_null(request) && !yyjson_is_obj(request))
        return fail_field(err, "delivery_policy must be an object");
    delivery_policy_yield(request, policy);
    JSON_EACH_MEMBER(key, value, request)
        if (!read_key(arena, json_str(key), value, policy, err))
            return false;
    return true;
}

DeliveryPolicy delivery_policy_inherit(DeliveryPolicy policy, const DeliveryPolicy *parent)
{
    if (!policy.rate_limit.count)
        policy.rate_limit = parent->rate_limit;
    if (!policy.max_concurrency)
        policy.max_concurrency = parent->max_concurrency;
    if (!policy.timeout_seconds)
        policy.timeout_seconds = parent->timeout_seconds;
    if (!policy.has_retry_schedule) {
        policy.has_retry_schedule = parent->has_retry_schedule;
        policy.retry_schedule = parent->retry_schedule;
    }
    if (!policy.breaker.is_set)
        policy.breaker = parent->breaker;
    return policy;
}

bool delivery_policy_is_empty(const DeliveryPolicy *policy)
{
    return !policy->rate_limit.count && !policy->max_concurrency && !policy->timeout_seconds &&
           !policy->has_retry_schedule && !policy->breaker.is_set;
}

void delivery_policy_write(JsonOut out, const DeliveryPolicy *policy)
{
    if (policy->rate_limit.count) {
        JsonOut rate = json_add_object(out, "rate_limit");
        json_add_int(rate, "count", policy->rate_limit.count);
        json_add_int(rate, "per_seconds", policy->rate_limit.per_seconds);
    }
    if (policy->max_concurrency)
        json_add_int(out, "max_concurrency", policy->max_concurrency);
    if (policy->timeout_seconds)
        json_add_int(out, "timeout_seconds", policy->timeout_seconds);
    if (policy->has_retry_schedule) {
        JsonOut delays = json_add_array(out, "retry_schedule");
        for (size_t i = 0; i < policy->retry_schedule.count; i++)
            json_add_int(delays, NULL, policy->retry_schedule.items[i]);
    }
    if (policy->breaker.failures) {
        JsonOut breaker = json_add_object(out, "circuit_breaker");
        json_add_int(breaker, "failures", policy->breaker.failures);
        json_add_int(breaker, "max_age_seconds", policy->breaker.max_age_seconds);
    } else if (policy->breaker.is_set) {
        json_add_bool(out, "circuit_breaker", false);
    }
}

const Controls *controls_or_none(const Controls *controls)
{
    static const Controls none;
    return controls ? controls : &none;
}

Micros controls_paused_at(const Controls *controls)
{
    if (!controls)
        return 0;
    Micros first = controls->by_operator.paused_at, second = controls->by_tenant.paused_at;
    return first && second ? MIN(first, second) : MAX(first, second);
}

static bool add_control(JsonOut out, const char *key, const Control *control)
{
    if (!control->paused_at && delivery_policy_is_empty(&control->policy))
        return false;
    out = json_add_object(out, key);
    json_add_int(out, "paused_at", control->paused_at);
    delivery_policy_write(json_add_object(out, "policy"), &control->policy);
    return true;
}

Str controls_to_json(Arena *arena, const Controls *controls)
{
    if (!controls)
        return STR("");
    JsonOut out = json_new_object(arena);
    bool has_any = add_control(out, "operator", &controls->by_operator);
    has_any |= add_control(out, "tenant", &controls->by_tenant);
    return has_any ? json_write(out) : STR("");
}

static Control read_control(Arena *arena, Json *stored)
{
    Control control = {0};
    Error err = {0};
    if (!json_to_int(json_field(stored, "paused_at"), &control.paused_at) ||
        !delivery_policy_patch(arena, json_field(stored, "policy"), &control.policy, &err))
        control.policy = (DeliveryPolicy){0};
    return control;
}

const Controls *controls_from_json(Arena *arena, Json *stored)
{
    if (!stored)
        return NULL;
    Controls *controls = ARENA_NEW(arena, Controls);
    controls->by_operator = read_control(arena, json_field(stored, "operator"));
    controls->by_tenant = read_control(arena, json_field(stored, "tenant"));
    return controls;
}
