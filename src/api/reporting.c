#include "api/reporting.h"

#include "api/handlers.h"
#include "api/routes.h"
#include "base/encoding.h"
#include "telemetry/prometheus.h"
#include "telemetry/record.h"

/* Probes, pages and scrapes would only be noise. A tenant's trace context is ignored, or tenants
 * could choose what is sampled, and add spans to the operator's traces. */
void report_call_begun(Call *call)
{
    if (!tracing_is_on() || call->route->access == ACCESS_PUBLIC || call->route->is_for_scrapers)
        return;
    TraceContext parent =
        trace_parse(call->by_admin ? http_request_header(call->request, "traceparent") : (Str){0});
    call->span = span_begin(parent);
    call->parent_span_id = parent.span_id;
}

static void record_span(const Call *call, int status, Micros took)
{
    const ApiRoute *route = call->route;
    Micros now = clock_wall();
    span_record(&(Record){
        .name = ARENA_CONCAT(call->arena, call->request->method, STR(" "), route->path),
        .kind = SPAN_SERVER,
        .context = call->span,
        .parent_id = call->parent_span_id,
        .start = now - took,
        .end = now,
        .failed = status >= 500,
        .attributes = ATTRIBUTES(LOG_STR("http.request.method", call->request->method),
                                 LOG_STR("http.route", route->path),
                                 LOG_INT("http.response.status_code", status)),
    });
}

void report_call_answered(const HttpRequest *request, int status)
{
    const Call *call = request->context; /* NULL if not even the head could be read. */
    const ApiRoute *route = call ? call->route : NULL;
    Str path = route ? route->path : OTHER_LABEL;
    Labels labels = LABELS(route ? str_from(route->method) : OTHER_LABEL, path);
    meter_count(METRIC_API_CALLS, labels);
    if (status >= 400)
        meter_count(METRIC_API_ERRORS, LABELS(path, decimal_encode(request->arena, status)));
    if (!route)
        return;
    Micros took = clock_monotonic() - call->arrived_at;
    meter_time(METRIC_API_LATENCY, labels, took);
    if (call->span.is_sampled)
        record_span(call, status, took);
}

/* On the loop, so that it answers even while every worker is waiting for the store. */
void answer_metrics(Call *call)
{
    Str text = prometheus_text(call->arena, meter_read(call->arena));
    http_respond(call->request,
                 (HttpReply){.status = 200, .content_type = PROMETHEUS_CONTENT_TYPE, .body = text});
}
