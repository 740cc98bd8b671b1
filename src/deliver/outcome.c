#include "deliver/outcome.h"

#include "base/encoding.h"
#include "deliver/retry.h"

void outcome_init(Outcome *outcome, const Settings *settings, Arena *arena,
                  const Delivery *delivery)
{
    *outcome = (Outcome){
        .settle = {.change.kind = CHANGE_SETTLE,
                   .delivery = delivery,
                   .fate = FATE_WAITING,
                   .due = delivery->due},
        .settings = settings,
        .arena = arena,
    };
}

void outcome_expect(Outcome *outcome, const Registry *registry, const Destination *destination,
                    const Terms *terms)
{
    outcome->limits = terms->limits;
    outcome->planned_delay =
        retry_planned_delay(&terms->retry, outcome->settle.delivery->attempts + 1);
    outcome->has_retries = retry_planned_delay(&terms->retry, 1) != TIME_NEVER;
    if (!destination)
        return;
    outcome->attempt.destination_id = arena_copy(outcome->arena, destination->id);
    outcome->attempt.destination_type = arena_copy(outcome->arena, destination->type);
    outcome->destination_version = destination->version;
    if (notices_are_on(outcome->settings))
        outcome->occasion.destination = notice_profile(outcome->arena, registry, destination);
}

/* Within the commit. */

static bool is_for_operator(const Outcome *outcome)
{
    return outcome->settle.delivery->lane == OPERATOR_LANE;
}

static void review(Settle *settle, LaneState *state)
{
    Outcome *outcome = CONTAINER_OF(settle, Outcome, settle);
    Alerts *alerts = &outcome->occasion.alerts;
    *alerts = (Alerts){0};
    if (lane_record(state, &outcome->limits, outcome->for_lane) && !is_for_operator(outcome))
        *alerts = alerts_review(&outcome->settings->alerts, state, outcome->for_lane,
                                outcome->was_last_retry);
    outcome->left_lane_parked = state->parked_at != 0;
    settle->disable_version =
        outcome->is_gone || alerts->disables ? outcome->destination_version : 0;
}

Str outcome_disabling_reason(const Outcome *outcome)
{
    return outcome->is_gone ? REASON_GONE : STR("consecutive_failure");
}

static void announce(Settle *settle)
{
    Outcome *outcome = CONTAINER_OF(settle, Outcome, settle);
    Occasion *occasion = &outcome->occasion;
    occasion->event = delivery_event(settle->delivery);
    occasion->attempt = &outcome->attempt;
    occasion->disabled_for = settle->disabled ? outcome_disabling_reason(outcome) : (Str){0};
    settle->notice_count =
        notices_for_attempt(outcome->arena, outcome->settings, occasion, &settle->notices);
}

/* After the send. */

static void describe_attempt(Outcome *outcome, const SendResult *result, Micros took)
{
    const IdSettings *ids = &outcome->settings->idgen;
    const Delivery *delivery = outcome->settle.delivery;
    const Event *event = delivery_event(delivery);
    outcome->attempt = (Attempt){
        .event_seq = event->seq,
        .lane = delivery->lane,
        .id = id_generate(outcome->arena, ids->type, ids->attempt_prefix),
        .tenant_id = event->tenant_id,
        .event_id = event->id,
        .destination_id = outcome->attempt.destination_id,
        .destination_type = outcome->attempt.destination_type,
        .topic = event->topic,
        .time = clock_wall(),
        .latency_ms = took / MILLIS(1),
        .number = delivery->attempts + 1,
        .succeeded = result->status == SEND_DELIVERED,
        .manual = delivery->manual_retries > 0,
        .code = result->code,
        .cause = result->cause.len ? utf8_repair(outcome->arena, result->cause) : result->cause,
        .response_data = result->response_data,
    };
}

static void decide_fate(Outcome *outcome, const SendResult *result)
{
    Settle *settle = &outcome->settle;
    bool is_eligible = delivery_event(settle->delivery)->eligible_for_retry;
    outcome->is_gone = result->status == SEND_GONE;
    if (result->status == SEND_DELIVERED) {
        settle->fate = FATE_DELIVERED;
    } else if (outcome->is_gone) {
        settle->fate = FATE_FAILED;
        settle->reason = REASON_GONE;
    } else if (outcome->planned_delay == TIME_NEVER || !is_eligible) {
        settle->fate = FATE_FAILED;
        settle->reason = REASON_NO_RETRY_LEFT;
        outcome->was_last_retry = is_eligible && outcome->has_retries;
    } else {
        settle->due =
            outcome->attempt.time + retry_delay(outcome->planned_delay, result->retry_after);
    }
}

void outcome_conclude(Outcome *outcome, const Message *message, Micros took)
{
    const SendResult *result = &message->result;
    describe_attempt(outcome, result, took);
    decide_fate(outcome, result);
    outcome->for_lane = (LaneAttempt){
        .started = message->time,
        .ended = outcome->attempt.time,
        .succeeded = outcome->attempt.succeeded,
        .was_unreachable = result->status == SEND_UNREACHABLE,
    };
    outcome->settle.attempt = &outcome->attempt;
    outcome->settle.review = review;
    if (notices_are_on(outcome->settings) && !is_for_operator(outcome))
        outcome->settle.announce = announce;
}
