#include "telemetry/instruments.h"

/* They include OpenTelemetry's default ones, which queries written for Outpost may name. */
const Micros bucket_bounds[BUCKET_COUNT - 1] = {
    250,         500,         MILLIS(1),    2500,          MILLIS(5),    MILLIS(10),
    MILLIS(25),  MILLIS(50),  MILLIS(75),   MILLIS(100),   MILLIS(250),  MILLIS(500),
    MILLIS(750), SECONDS(1),  MILLIS(2500), SECONDS(5),    MILLIS(7500), SECONDS(10),
    SECONDS(30), SECONDS(60), SECONDS(300), SECONDS(1800),
};

// clang-format off
#define COUNTER(text) .name = (text), .kind = INSTRUMENT_COUNTER
#define LEVEL(text) .name = (text), .kind = INSTRUMENT_LEVEL
#define GAUGE(text) .name = (text), .kind = INSTRUMENT_GAUGE
#define HISTOGRAM(text) .name = (text), .kind = INSTRUMENT_HISTOGRAM, .unit = UNIT_TIME

const Instrument instruments[METRIC_COUNT] = {
    [METRIC_EVENTS_ACCEPTED] = {COUNTER("postern_events_accepted_total"),
        .help = "Events accepted, matched or not, other than duplicates."},
    [METRIC_EVENTS_MATCHED] = {COUNTER("postern_events_matched_total"), .labels = {"topic"},
        .outpost_names = {"outpost.published_events", "outpost.eligible_events"},
        .help = "Accepted events that are for at least one destination."},
    [METRIC_EVENTS_UNMATCHED] = {COUNTER("postern_events_unmatched_total"), .labels = {"reason"},
        .expected = "unknown_tenant no_destinations destination_not_found topic_not_subscribed "
                    "filtered_out destination_disabled",
        .help = "Accepted events that are for no destination."},
    [METRIC_EVENTS_DUPLICATE] = {COUNTER("postern_events_duplicate_total"),
        .help = "Events whose id had been accepted already."},
    [METRIC_EVENTS_REFUSED] = {COUNTER("postern_events_refused_total"), .labels = {"reason"},
        .expected = "invalid too_large backlog_full unavailable",
        .help = "Events that were read and not accepted."},

    [METRIC_ATTEMPTS] = {COUNTER("postern_attempts_total"), .labels = {"type", "status"},
        .outpost_names = {"outpost.delivered_events"},
        .help = "Attempts to deliver an event to a destination."},
    [METRIC_ATTEMPT_DURATION] = {HISTOGRAM("postern_attempt_duration_seconds"), .labels = {"type"},
        .help = "How long destinations take to answer, or to fail."},
    [METRIC_ATTEMPT_LATENESS] = {HISTOGRAM("postern_attempt_lateness_seconds"),
        .help = "From when an attempt is due to its start, unless a limit applies to it."},
    [METRIC_ATTEMPTS_IN_FLIGHT] = {LEVEL("postern_attempts_in_flight"),
        .help = "Attempts that are waiting for their destination."},
    [METRIC_ATTEMPTS_POSTPONED] = {COUNTER("postern_attempts_postponed_total"),
        .help = "Attempts put off by a fault on this side, such as a proxy that is down."},
    [METRIC_DELIVERY_LATENCY] = {HISTOGRAM("postern_delivery_latency_seconds"), .labels = {"type"},
        .outpost_names = {"outpost.delivery_latency"},
        .help = "From acceptance, or the scheduled time, to the end of the first attempt."},
    [METRIC_DELIVERY_CONNECTIONS] = {COUNTER("postern_delivery_connections_total"),
        .labels = {"type", "reused"}, .outpost_names = {"outpost.delivery_connections"},
        .help = "Answered webhook and Hookdeck requests, by whether their connection was kept."},
    [METRIC_DELIVERIES_STASHED] = {COUNTER("postern_deliveries_stashed_total"),
        .help = "Deliveries of batches that came faster than this node could send them."},
    [METRIC_DELIVERIES_ENDED] = {COUNTER("postern_deliveries_ended_total"), .labels = {"outcome"},
        .expected = "delivered failed skipped cancelled",
        .help = "Deliveries that came to an end when their turn came."},
    [METRIC_DESTINATIONS_DISABLED] = {COUNTER("postern_destinations_disabled_total"),
        .help = "Destinations disabled for failing, or for answering 410."},
    [METRIC_CIRCUITS_OPENED] = {COUNTER("postern_circuits_opened_total"),
        .help = "Times that a circuit breaker opened."},
    [METRIC_OPERATOR_EVENT_ATTEMPTS] = {COUNTER("postern_operator_event_attempts_total"),
        .labels = {"status"}, .expected = "success failed",
        .help = "Attempts to send an operator event to its sink."},

    [METRIC_QUEUE_MESSAGES] = {COUNTER("postern_queue_messages_total"), .labels = {"verdict"},
        .expected = "ack redeliver reject release",
        .help = "Messages from the publish queue that have been settled."},
    [METRIC_QUEUE_MESSAGES_IN_HAND] = {LEVEL("postern_queue_messages_in_hand"),
        .help = "Messages from the publish queue that are yet to be settled."},
    [METRIC_DEAD_LETTERS] = {COUNTER("postern_dead_letters_total"), .labels = {"reason"},
        .expected = "invalid too_large failed not_stored backlog_full",
        .help = "Messages from the publish queue that were given up on."},

    [METRIC_API_CALLS] = {COUNTER("postern_api_calls_total"), .labels = {"method", "path"},
        .outpost_names = {"outpost.api_calls"},
        .help = "HTTP requests answered, by route."},
    [METRIC_API_LATENCY] = {HISTOGRAM("postern_api_latency_seconds"), .labels = {"method", "path"},
        .outpost_names = {"outpost.api_response_latency"},
        .help = "From the head of a request to the start of its answer."},
    [METRIC_API_ERRORS] = {COUNTER("postern_api_errors_total"), .labels = {"path", "status"},
        .help = "HTTP requests answered with a status of 400 or more."},

    [METRIC_COMMIT_DURATION] = {HISTOGRAM("postern_commit_duration_seconds"),
        .help = "How long the store takes to commit a batch."},
    [METRIC_COMMITTED_CHANGES] = {COUNTER("postern_committed_changes_total"),
        .help = "Events, outcomes and claims in those batches."},
    [METRIC_COMMIT_FAILURES] = {COUNTER("postern_commit_failures_total"),
        .help = "Commits that failed."},
    [METRIC_DISK_FREE] = {GAUGE("postern_disk_free_bytes"), .unit = UNIT_BYTES,
        .help = "Free space on the embedded store's disk, after the last write."},
    [METRIC_DISK_SIZE] = {GAUGE("postern_disk_size_bytes"), .unit = UNIT_BYTES,
        .help = "The size of the embedded store's disk."},
    [METRIC_HEALTHY] = {GAUGE("postern_healthy"), .labels = {"component"},
        .help = "1 if this part of the node, or this dependency, is working."},

    [METRIC_OTEL_EXPORTED] = {COUNTER("postern_otel_exported_total"), .labels = {"signal"},
        .expected = "traces metrics logs",
        .help = "Spans, data points and log records that were exported."},
    [METRIC_OTEL_DROPPED] = {COUNTER("postern_otel_dropped_total"), .labels = {"signal"},
        .expected = "traces metrics logs",
        .help = "Those that found the buffer full, or that the collector did not take."},

    [METRIC_BUILD_INFO] = {GAUGE("postern_build_info"), .labels = {"version"},
        .help = "Always 1."},
    [METRIC_PROCESS_START_TIME] = {GAUGE("process_start_time_seconds"), .unit = UNIT_TIME,
        .help = "When the server started, as a Unix time."},
    [METRIC_PROCESS_CPU] = {COUNTER("process_cpu_seconds_total"), .unit = UNIT_TIME,
        .help = "Processor time used, in the program and in the kernel."},
    [METRIC_PROCESS_RESIDENT_MEMORY] = {GAUGE("process_resident_memory_bytes"), .unit = UNIT_BYTES,
        .help = "Memory in use."},
    [METRIC_PROCESS_OPEN_FILES] = {GAUGE("process_open_fds"),
        .help = "Open files and sockets."},
    [METRIC_PROCESS_MAX_FILES] = {GAUGE("process_max_fds"),
        .help = "The limit on open files and sockets."},
};
// clang-format on
