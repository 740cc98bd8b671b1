/* target.h: where each signal goes, and how, by the OTEL_* settings. */
#pragma once

#include "config/settings.h"
#include "telemetry/trace.h"

typedef struct {
    OtelExporter exporter; /* Never unset. The rest is for OTLP. */
    bool is_grpc, is_gzipped;
    Str url;
    StrMap headers; /* All of the request's, with their names in lower case. */
    Micros timeout;
} Target;

Str signal_name(OtelSignal signal);

/* Each names the setting that is wrong. */
MUST_USE bool target_of(Arena *arena, const OtelSettings *settings, OtelSignal signal,
                        Target *target, Error *err);
MUST_USE bool resource_of(Arena *arena, const OtelSettings *settings, StrMap *resource, Error *err);
MUST_USE bool sampler_of(const OtelSettings *settings, Sampler *sampler, Error *err);
