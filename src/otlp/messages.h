/* messages.h: the body of an export request, for each signal. Pure. */
#pragma once

#include "otlp/writer.h"
#include "telemetry/meter.h"
#include "telemetry/record.h"

typedef struct {
    Format format;
    StrMap resource; /* Its attributes. */
} Envelope;

typedef struct {
    Str body;
    int64_t count; /* Of the spans, data points or log records in it. */
} Export;

/* Both take a list of Record. */
Export export_of_spans(Arena *arena, Envelope envelope, const List *spans);
Export export_of_logs(Arena *arena, Envelope envelope, const List *logs);
/* With `earlier`, which may be zeroed, counters and histograms give their growth since then. */
Export export_of_metrics(Arena *arena, Envelope envelope, const Reading *reading,
                         const Reading *earlier);
