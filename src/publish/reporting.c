#include "publish/reporting.h"

#include "base/json.h"
#include "telemetry/meter.h"
#include "telemetry/record.h"

void report_event_read(Arena *arena, const PublishRequest *request, Event *event)
{
    if (!tracing_is_on() || request->is_dry_run)
        return;
    TraceContext span = span_begin(request->parent_span);
    if (span.is_sampled)
        event->traceparent = trace_format(arena, span);
}

static Str refusal_reason(ErrorKind kind)
{
    switch (kind) {
    case ERR_TOO_LARGE:
        return STR("too_large");
    case ERR_TOO_MANY:
        return STR("backlog_full");
    case ERR_UNAVAILABLE:
        return STR("unavailable");
    default:
        return STR("invalid");
    }
}

/* Returns what became of it, in a word. */
static Str count_event(const PublishRequest *request, const Event *event,
                       const PublishResult *result)
{
    if (result->error) {
        Str reason = refusal_reason(result->error->kind);
        meter_count(METRIC_EVENTS_REFUSED, LABELS(reason));
        return reason;
    }
    if (result->duplicate) {
        meter_count(METRIC_EVENTS_DUPLICATE, NO_LABELS);
        return STR("duplicate");
    }
    meter_count(METRIC_EVENTS_ACCEPTED, NO_LABELS);
    if (result->unmatched_reason) {
        meter_count(METRIC_EVENTS_UNMATCHED, LABELS(str_from(result->unmatched_reason)));
        return str_from(result->unmatched_reason);
    }
    /* A test's topic is the tenant's to choose, who could otherwise use up the series. */
    meter_count(METRIC_EVENTS_MATCHED, LABELS(request->is_test ? STR("(test)") : event->topic));
    return STR("matched");
}

/* Nothing is stored of these spans: an attempt finds its parent's id from the event and the lane.
 */
static void record_deliveries(Arena *arena, const Event *event, const Record *receipt)
{
    yyjson_arr_iter lanes = yyjson_arr_iter_with(json_parse_own(arena, event->lanes));
    Str id_lists[] = {event->matched_ids, event->skipped_ids};
    for (size_t list = 0; list < COUNT_OF(id_lists); list++) {
        JSON_EACH_ITEM(id, json_parse_own(arena, id_lists[list])) {
            LaneId lane;
            if (!json_to_int(yyjson_arr_iter_next(&lanes), &lane))
                return;
            span_record(&(Record){
                .name = STR("EventTracer.StartDelivery"),
                .kind = SPAN_INTERNAL,
                .context = trace_numbered_child(receipt->context, lane),
                .parent_id = receipt->context.span_id,
                .start = receipt->end,
                .end = receipt->end,
                .attributes = ATTRIBUTES(LOG_STR("destination_id", json_str(id)),
                                         LOG_TEXT("result", list ? "skipped" : "queued")),
            });
        }
    }
}

void report_event_answered(Arena *arena, const PublishRequest *request, const Event *event,
                           const PublishResult *result)
{
    if (request->is_dry_run)
        return;
    Str outcome = count_event(request, event, result);
    if (!event->traceparent.len)
        return;
    Record receipt = {
        .name = STR("EventTracer.Receive"),
        .kind = SPAN_INTERNAL,
        .context = trace_parse(event->traceparent),
        .parent_id = request->parent_span.span_id,
        .start = event->accepted_at,
        .end = clock_wall(),
        .failed = result->error != NULL,
        .attributes =
            ATTRIBUTES(LOG_STR("tenant_id", event->tenant_id), LOG_STR("event_id", event->id),
                       LOG_STR("topic", event->topic), LOG_STR("result", outcome)),
    };
    span_record(&receipt);
    if (!result->error && !result->duplicate)
        record_deliveries(arena, event, &receipt);
}
