/* controls.h: the delivery policy and the pause that are set on a tenant or a destination. Pure.
 * What the operator set is kept apart from what the tenant did, so that one cannot undo the other.
 */
#pragma once

#include "base/json.h"
#include "base/json_writer.h"

#define DEFAULT_BREAKER_FAILURES 5

typedef struct {
    int64_t count, per_seconds;
} RateLimit;

typedef struct {
    bool is_set;
    int64_t failures; /* 0: off. */
    int64_t max_age_seconds;
} Breaker;

/* Whatever is zero is not set, and is inherited. */
typedef struct {
    RateLimit rate_limit;
    int64_t max_concurrency, timeout_seconds;
    bool has_retry_schedule;
    IntList retry_schedule; /* Seconds. Empty: no retries. */
    Breaker breaker;
} DeliveryPolicy;

typedef struct {
    DeliveryPolicy policy;
    Micros paused_at; /* 0 unless paused. */
} Control;

/* Most have none, so they are held by a pointer, which the functions below allow to be NULL. */
typedef struct {
    Control by_operator, by_tenant;
} Controls;

/* Applies a request's `delivery_policy`, which may be absent. Null unsets a key, or all of them. */
MUST_USE bool delivery_policy_patch(Arena *arena, Json *request, DeliveryPolicy *policy,
                                    Error *err);
/* Unsets every key that the request names. */
void delivery_policy_yield(Json *request, DeliveryPolicy *policy);
DeliveryPolicy delivery_policy_inherit(DeliveryPolicy policy, const DeliveryPolicy *parent);
bool delivery_policy_is_empty(const DeliveryPolicy *policy);
void delivery_policy_write(JsonOut out, const DeliveryPolicy *policy);

const Controls *controls_or_none(const Controls *controls); /* Never NULL. */
Micros controls_paused_at(const Controls *controls);        /* The earlier of the two, or 0. */

/* As they are stored. With nothing set, the text is empty. */
Str controls_to_json(Arena *arena, const Controls *controls);
const Controls *controls_from_json(Arena *arena, Json *stored);
