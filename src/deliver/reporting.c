#include "deliver/reporting.h"

#include "telemetry/meter.h"
#include "telemetry/record.h"

void report_send_begun(const Delivery *delivery, Micros now)
{
    meter_add(METRIC_ATTEMPTS_IN_FLIGHT, NO_LABELS, 1);
    if (!delivery->is_metered) /* Which may be waiting just as the operator intends. */
        meter_time(METRIC_ATTEMPT_LATENESS, NO_LABELS, now - delivery->due);
}

void report_send_postponed(void)
{
    meter_add(METRIC_ATTEMPTS_IN_FLIGHT, NO_LABELS, -1);
    meter_count(METRIC_ATTEMPTS_POSTPONED, NO_LABELS);
}

static Str status_of(const Attempt *attempt)
{
    return attempt->succeeded ? STR("success") : STR("failed");
}

/* It leaves out the cause and the response, which hold the receiver's own words. */
static void record_span(const Event *event, const Attempt *attempt, Micros started)
{
    TraceContext parent = trace_parse(event->traceparent);
    if (!parent.is_sampled)
        return;
    if (!attempt->manual) /* Which may go to a destination that the event was not for. */
        parent = trace_numbered_child(parent, attempt->lane);
    TraceContext context = span_begin(parent);
    if (!context.is_sampled)
        return;
    span_record(&(Record){
        .name = STR("EventTracer.Deliver"),
        .kind = SPAN_CLIENT,
        .context = context,
        .parent_id = parent.span_id,
        .start = started,
        .end = attempt->time,
        .failed = !attempt->succeeded,
        .attributes = ATTRIBUTES(
            LOG_STR("tenant_id", event->tenant_id), LOG_STR("event_id", event->id),
            LOG_STR("topic", event->topic), LOG_STR("destination_id", attempt->destination_id),
            LOG_STR("destination_type", attempt->destination_type),
            LOG_STR("attempt_id", attempt->id), LOG_INT("attempt_number", attempt->number),
            LOG_STR("code", attempt->code)),
    });
}

static void report_operator_attempt(const Event *notice, const Attempt *attempt)
{
    meter_count(METRIC_OPERATOR_EVENT_ATTEMPTS, LABELS(status_of(attempt)));
    if (attempt->succeeded)
        audit_export((TraceContext){0}, "opevent delivered", LOG_STR("opevent_id", notice->id),
                     LOG_STR("topic", notice->topic));
}

void report_attempt(const Outcome *outcome, Micros took)
{
    const Attempt *attempt = &outcome->attempt;
    const Event *event = delivery_event(outcome->settle.delivery);
    meter_add(METRIC_ATTEMPTS_IN_FLIGHT, NO_LABELS, -1);
    if (attempt->lane == OPERATOR_LANE) {
        report_operator_attempt(event, attempt);
        return;
    }
    Str type = attempt->destination_type;
    meter_count(METRIC_ATTEMPTS, LABELS(type, status_of(attempt)));
    meter_time(METRIC_ATTEMPT_DURATION, LABELS(type), took);
    if (attempt->number == 1 && !attempt->manual)
        meter_time(METRIC_DELIVERY_LATENCY, LABELS(type), attempt->time - event->deliver_at);
    if (tracing_is_on())
        record_span(event, attempt, outcome->for_lane.started);
}

void report_settled(const Outcome *outcome)
{
    static const Str ends[] = {
        [FATE_DELIVERED] = STR_INIT("delivered"),
        [FATE_FAILED] = STR_INIT("failed"),
        [FATE_SKIPPED] = STR_INIT("skipped"),
        [FATE_CANCELLED] = STR_INIT("cancelled"),
    };
    const Settle *settle = &outcome->settle;
    const Attempt *attempt = &outcome->attempt;
    if (settle->delivery->lane == OPERATOR_LANE)
        return;
    if (settle->fate != FATE_WAITING)
        meter_count(METRIC_DELIVERIES_ENDED, LABELS(ends[settle->fate]));
    if (settle->moved_breaker && outcome->left_lane_parked)
        meter_count(METRIC_CIRCUITS_OPENED, NO_LABELS);
    if (!settle->disabled)
        return;
    meter_count(METRIC_DESTINATIONS_DISABLED, NO_LABELS);
    audit_export((TraceContext){0}, "destination disabled",
                 LOG_STR("tenant_id", attempt->tenant_id),
                 LOG_STR("destination_id", attempt->destination_id),
                 LOG_STR("destination_type", attempt->destination_type),
                 LOG_STR("reason", outcome_disabling_reason(outcome)));
}
