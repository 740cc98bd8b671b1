/* The OpenTelemetry collector. It is sent an export with nothing in it, which OTLP allows. */
#include "cli/doctor/probe.h"

#include "otlp/call.h"

static const char subject[] = "OpenTelemetry";

typedef struct {
    OtelSignal signal;
    Target target;
} Feed;

typedef struct {
    Probe *probe;
    HttpCall call;
} EmptyExport;

static void on_receipt(Op *op)
{
    EmptyExport *export = CONTAINER_OF(op, EmptyExport, call.op);
    Str signal = signal_name(((const Feed *)export->probe->target)->signal);
    Receipt receipt = export_receipt(&export->call);
    if (receipt.was_taken)
        probe_end(export->probe, FINE, "the collector takes %.*s", STR_ARG(signal));
    else
        probe_end(export->probe, BROKEN, "cannot export %.*s: %.*s; check OTEL_EXPORTER_OTLP_*",
                  STR_ARG(signal), STR_ARG(receipt.problem));
}

static bool probe_collector(Probe *probe, Error *err)
{
    const OtelSettings *otel = &probe->settings->otel;
    HttpClient *client = probe->outbound->services;
    TlsFiles files = {otel->certificate.ptr, otel->client_certificate.ptr, otel->client_key.ptr};
    if (!http_client_use_certificates(client, files, err))
        return false;
    EmptyExport *export = ARENA_NEW(probe->arena, EmptyExport);
    export->probe = probe;
    export->call = export_call(probe->arena, &((const Feed *)probe->target)->target, STR(""));
    export->call.op.resume = on_receipt;
    http_client_send(client, &export->call);
    return true;
}

void check_collector(Checkup *checkup)
{
    const OtelSettings *otel = &checkup->settings.otel;
    if (!otel->service_name.len || otel->is_disabled)
        return;
    Error err = {0};
    bool ok = resource_of(&checkup->arena, otel, &(StrMap){0}, &err) &&
              sampler_of(otel, &(Sampler){0}, &err);
    for (Feed feed = {0}; ok && feed.signal < OTEL_SIGNAL_COUNT; feed.signal++) {
        ok = target_of(&checkup->arena, otel, feed.signal, &feed.target, &err);
        if (ok && feed.target.exporter == OTEL_EXPORTER_OTLP)
            probe_run(checkup, subject, &checkup->ways_out.sink, probe_collector, &feed);
    }
    if (!ok)
        report_error(checkup, subject, &err);
}
