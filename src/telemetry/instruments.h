/* instruments.h: all that a node measures, declared once. Prometheus and OTLP both walk these rows.
 * To add one: a name here, a row in instruments.c, and a line in docs/monitoring.md. */
#pragma once

#include "base/clock.h"

#define MAX_LABELS 2
#define MAX_SERIES 512 /* Of one instrument. Further label values are counted as OTHER_LABEL. */
#define OTHER_LABEL STR("(other)")

typedef enum {
    METRIC_EVENTS_ACCEPTED,
    METRIC_EVENTS_MATCHED,
    METRIC_EVENTS_UNMATCHED,
    METRIC_EVENTS_DUPLICATE,
    METRIC_EVENTS_REFUSED,

    METRIC_ATTEMPTS,
    METRIC_ATTEMPT_DURATION,
    METRIC_ATTEMPT_LATENESS,
    METRIC_ATTEMPTS_IN_FLIGHT,
    METRIC_ATTEMPTS_POSTPONED,
    METRIC_DELIVERY_LATENCY,
    METRIC_DELIVERY_CONNECTIONS,
    METRIC_DELIVERIES_STASHED,
    METRIC_DELIVERIES_ENDED,
    METRIC_DESTINATIONS_DISABLED,
    METRIC_CIRCUITS_OPENED,
    METRIC_OPERATOR_EVENT_ATTEMPTS,

    METRIC_QUEUE_MESSAGES,
    METRIC_QUEUE_MESSAGES_IN_HAND,
    METRIC_DEAD_LETTERS,

    METRIC_API_CALLS,
    METRIC_API_LATENCY,
    METRIC_API_ERRORS,

    METRIC_COMMIT_DURATION,
    METRIC_COMMITTED_CHANGES,
    METRIC_COMMIT_FAILURES,
    METRIC_DISK_FREE,
    METRIC_DISK_SIZE,
    METRIC_HEALTHY,

    METRIC_OTEL_EXPORTED,
    METRIC_OTEL_DROPPED,

    METRIC_BUILD_INFO,
    METRIC_PROCESS_START_TIME,
    METRIC_PROCESS_CPU,
    METRIC_PROCESS_RESIDENT_MEMORY,
    METRIC_PROCESS_OPEN_FILES,
    METRIC_PROCESS_MAX_FILES,
    METRIC_COUNT,
} Metric;

typedef enum {
    INSTRUMENT_COUNTER,
    INSTRUMENT_LEVEL, /* A gauge that is added to and taken from. */
    INSTRUMENT_GAUGE, /* One that is set, and is absent until then. */
    INSTRUMENT_HISTOGRAM,
} InstrumentKind;

typedef enum {
    UNIT_NONE,
    UNIT_BYTES,
    UNIT_TIME, /* Recorded as Micros. */
} Unit;

typedef struct {
    const char *name; /* For Prometheus. */
    InstrumentKind kind;
    Unit unit;
    const char *labels[MAX_LABELS];
    /* Values of a lone label, between spaces, that show as 0 from the start. Otherwise a rate
     * would miss the first of something rare. */
    const char *expected;
    /* For OTLP, where Outpost has the same instrument. Its times are in milliseconds. */
    const char *outpost_names[2];
    const char *help;
} Instrument;

extern const Instrument instruments[METRIC_COUNT];

/* Every histogram is of times, and has these upper bounds and then one bucket more. */
#define BUCKET_COUNT 23
extern const Micros bucket_bounds[BUCKET_COUNT - 1];
