/* record.h: spans and audit records, on their way to whatever exports them.
 * Threads: any. Nothing here waits for the exporter. Never record a secret or a payload. */
#pragma once

#include "base/list.h"
#include "base/log.h"
#include "telemetry/trace.h"

/* The numbers are OTLP's. */
typedef enum { SPAN_INTERNAL = 1, SPAN_SERVER = 2, SPAN_CLIENT = 3 } SpanKind;

typedef struct {
    Link link; /* For the queue that holds it. */
    Str name;  /* Of a log record, the message. */
    TraceContext context;
    Micros start, end;          /* By the wall clock. A log record has only an end. */
    const LogField *attributes; /* Ends at no key. Keys are static. */

    /* Of a span: */
    SpanKind kind;
    uint64_t parent_id;
    bool failed;
} Record;

#define ATTRIBUTES(...) ((const LogField[]){__VA_ARGS__, {0}})

/* The first member of the exporter's own struct. */
typedef struct RecordSink {
    void (*take)(struct RecordSink *sink, const Record *borrowed);
} RecordSink;

Record *record_copy(const Record *record); /* In one allocation, for free(). */

typedef struct {
    RecordSink *spans, *logs; /* NULL for one that is off. */
    Sampler sampler;
} Recording;

/* Written only while no other thread that records is running. */
extern Recording recording;

static inline bool tracing_is_on(void)
{
    return recording.spans != NULL;
}

/* Both only while tracing is on, and the second only for a span that is sampled. */
static inline TraceContext span_begin(TraceContext parent)
{
    return trace_child(recording.sampler, parent);
}

static inline void span_record(const Record *span)
{
    recording.spans->take(recording.spans, span);
}

/* Exports a line of the audit log, whatever LOG_LEVEL is. It takes a log line's fields. */
#define audit_export(trace, message, ...)                                                 \
    (recording.logs                                                                       \
         ? audit_record(trace, message,                                                   \
                        ATTRIBUTES(__VA_ARGS__, LOG_TEXT("code.function.name", __func__), \
                                   LOG_TEXT("code.file.path", basename(__FILE__)),        \
                                   LOG_INT("code.line.number", __LINE__)))                \
         : (void)0)
void audit_record(TraceContext context, const char *message, const LogField *attributes);
