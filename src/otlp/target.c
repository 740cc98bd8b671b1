#include "otlp/target.h"

#include "base/encoding.h"
#include "net/url.h"

#include <limits.h>
#include <unistd.h>

static const struct {
    Str name, grpc_service;
    const char *prefix; /* Of its own variables. */
} signals[OTEL_SIGNAL_COUNT] = {
    [OTEL_TRACES] = {STR_INIT("traces"), STR_INIT("trace.v1.TraceService"), "TRACES_"},
    [OTEL_METRICS] = {STR_INIT("metrics"), STR_INIT("metrics.v1.MetricsService"), "METRICS_"},
    [OTEL_LOGS] = {STR_INIT("logs"), STR_INIT("logs.v1.LogsService"), "LOGS_"},
};

Str signal_name(OtelSignal signal)
{
    return signals[signal].name;
}

/* As in W3C Baggage. The message quotes nothing, since any part may be a secret. */
static bool read_pairs(Arena *arena, Str text, bool are_headers, StrMap *map, Error *err)
{
    while (text.ptr) {
        Str value = str_trim(str_cut(&text, ','));
        if (!value.len)
            continue;
        Str key = str_trim(str_cut(&value, '='));
        if (!key.len || !value.ptr)
            return fail(err, ERR_INVALID, "must be name=value pairs between commas");
        value = percent_decode(arena, str_trim(value));
        if (are_headers && (!str_is_token(key) || str_has_control(value)))
            return fail(err, ERR_INVALID, "holds a character that a header may not");
        strmap_set(arena, map, are_headers ? ascii_lower(arena, key) : key, value);
    }
    return true;
}

/* Outpost's rule: once some signals have endpoints of their own, and there is none for all, the
 * others are off. */
static OtelExporter exporter_of(const OtelSettings *settings, const OtelRoute *own)
{
    for (OtelSignal other = 0; other < OTEL_SIGNAL_COUNT; other++)
        if (settings->own[other].endpoint.len && !own->endpoint.len && !settings->all.endpoint.len)
            return OTEL_EXPORTER_NONE;
    return own->exporter ? own->exporter : settings->all.exporter;
}

static Str grpc_url(Arena *arena, const OtelSettings *settings, Str endpoint, OtelSignal signal)
{
    if (!endpoint.len)
        endpoint = STR("http://localhost:4317");
    if (!str_contains(endpoint, STR("://")))
        endpoint =
            ARENA_CONCAT(arena, settings->insecure ? STR("http://") : STR("https://"), endpoint);
    UrlParts parts = url_split(endpoint);
    if (!parts.server.len)
        return endpoint;
    endpoint.len = parts.server.ptr + parts.server.len - endpoint.ptr;
    return ARENA_CONCAT(arena, endpoint, STR("/opentelemetry.proto.collector."),
                        signals[signal].grpc_service, STR("/Export"));
}

static Str http_url(Arena *arena, const OtelSettings *settings, OtelSignal signal)
{
    if (settings->own[signal].endpoint.len)
        return settings->own[signal].endpoint;
    Str base = settings->all.endpoint.len ? settings->all.endpoint : STR("http://localhost:4318");
    return ARENA_CONCAT(arena, base, str_ends_with(base, STR("/")) ? STR("v1/") : STR("/v1/"),
                        signals[signal].name);
}

static void add_protocol_headers(Arena *arena, Target *target)
{
    StrMap *headers = &target->headers;
    strmap_set(arena, headers, STR("content-type"),
               target->is_grpc ? STR("application/grpc") : STR("application/x-protobuf"));
    if (target->is_gzipped)
        strmap_set(arena, headers, target->is_grpc ? STR("grpc-encoding") : STR("content-encoding"),
                   STR("gzip"));
    if (target->is_grpc)
        strmap_set(
            arena, headers, STR("grpc-timeout"),
            ARENA_CONCAT(arena, decimal_encode(arena, target->timeout / MILLIS(1)), STR("m")));
}

bool target_of(Arena *arena, const OtelSettings *settings, OtelSignal signal, Target *target,
               Error *err)
{
    const OtelRoute *own = &settings->own[signal], *all = &settings->all;
    OtelProtocol protocol = own->protocol   ? own->protocol
                            : all->protocol ? all->protocol
                                            : settings->protocol;
    *target = (Target){
        .exporter = exporter_of(settings, own),
        .is_grpc = protocol == OTEL_PROTOCOL_GRPC,
        .is_gzipped = settings->compression == OTEL_COMPRESSION_GZIP,
        .timeout = MILLIS(own->timeout_ms ? own->timeout_ms : all->timeout_ms),
    };
    if (target->exporter != OTEL_EXPORTER_OTLP)
        return true;

    const char *prefix = signals[signal].prefix;
    Str endpoint = own->endpoint.len ? own->endpoint : all->endpoint;
    target->url = target->is_grpc ? grpc_url(arena, settings, endpoint, signal)
                                  : http_url(arena, settings, signal);
    if (!url_parse(arena, target->url, &(Url){0}))
        return fail(err, ERR_INVALID, "OTEL_EXPORTER_OTLP_%sENDPOINT must be an http or https URL",
                    own->endpoint.len ? prefix : "");
    if (!read_pairs(arena, own->headers.len ? own->headers : all->headers, true, &target->headers,
                    err))
        return fail_within(err, "OTEL_EXPORTER_OTLP_%sHEADERS", own->headers.len ? prefix : "");
    add_protocol_headers(arena, target);
    return true;
}

bool resource_of(Arena *arena, const OtelSettings *settings, StrMap *resource, Error *err)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    *resource = (StrMap){0};
    /* Without an id, a back end would take the counters of several nodes for one series. */
    strmap_set(arena, resource, STR("service.instance.id"), id_generate(arena, ID_UUIDV4, STR("")));
    strmap_set(arena, resource, STR("service.version"), STR(POSTERN_VERSION));
    strmap_set(arena, resource, STR("host.name"), arena_copy(arena, str_from(host)));
    if (!read_pairs(arena, settings->resource_attributes, false, resource, err))
        return fail_within(err, "OTEL_RESOURCE_ATTRIBUTES");
    strmap_set(arena, resource, STR("service.name"), settings->service_name);
    return true;
}

bool sampler_of(const OtelSettings *settings, Sampler *sampler, Error *err)
{
    OtelSampler kind = settings->sampler & ~OTEL_SAMPLE_AS_PARENT;
    *sampler = (Sampler){.follows_parent = settings->sampler & OTEL_SAMPLE_AS_PARENT,
                         .ratio = kind == OTEL_SAMPLE_NONE ? 0 : 1};
    Str argument = settings->sampler_argument;
    if (kind != OTEL_SAMPLE_RATIO || !argument.len)
        return true;
    char *end;
    sampler->ratio = strtod(argument.ptr, &end);
    return (!*end && sampler->ratio >= 0 && sampler->ratio <= 1) ||
           fail(err, ERR_INVALID, "OTEL_TRACES_SAMPLER_ARG must be a number from 0 to 1");
}
