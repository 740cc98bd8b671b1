/* The numbers and names of the fields are those of opentelemetry-proto, version 1. */
#include "otlp/messages.h"

#include "base/map.h"

#define SCOPE_NAME STR("outpost")

enum { STATUS_ERROR = 2, SEVERITY_INFO = 9, TEMPORALITY_DELTA = 1, TEMPORALITY_CUMULATIVE = 2 };

/* What all three signals share. */

static void write_time(Writer out, Tag tag, Micros time)
{
    write_fixed64(out, tag, time * 1000);
}

static void write_attribute(Writer out, int number, Str key, LogField content)
{
    Writer pair = write_item(out, TAG(number, "attributes"));
    write_text(pair, TAG(1, "key"), key);
    Writer value = write_message(pair, TAG(2, "value"));
    if (content.is_number)
        write_int64(value, TAG(3, "intValue"), content.number);
    else if (str_eq(key, STR("reused"))) /* Outpost's one attribute of this type. */
        write_bool(value, TAG(2, "boolValue"), str_eq(content.text, STR("true")));
    else
        write_text(value, TAG(1, "stringValue"), content.text);
    write_end(value);
    write_end(pair);
}

static void write_attributes(Writer out, int number, const LogField *attributes)
{
    for (; attributes->key; attributes++)
        write_attribute(out, number, str_from(attributes->key), *attributes);
}

/* Every request has one resource, and in it one scope. */
typedef struct {
    Writer root, of_resource, of_scope;
} Request;

static Request begin_request(Arena *arena, Envelope envelope, const char *resource_list,
                             const char *scope_list)
{
    Request request = {.root = writer_new(arena, envelope.format)};
    request.of_resource = write_item(request.root, TAG(1, resource_list));
    Writer resource = write_message(request.of_resource, TAG(1, "resource"));
    for (size_t i = 0; i < envelope.resource.count; i++) {
        StrPair pair = envelope.resource.pairs[i];
        write_attribute(resource, 1, pair.key, (LogField){.text = pair.value});
    }
    write_end(resource);

    request.of_scope = write_item(request.of_resource, TAG(2, scope_list));
    Writer scope = write_message(request.of_scope, TAG(1, "scope"));
    write_text(scope, TAG(1, "name"), SCOPE_NAME);
    write_end(scope);
    return request;
}

static Export finish_request(Request request, size_t count)
{
    write_end(request.of_scope);
    write_end(request.of_resource);
    return (Export){writer_finish(request.root), (int64_t)count};
}

/* Traces. */

static void write_span(Writer out, const Record *span)
{
    write_id(out, TAG(1, "traceId"), MAP_KEY(span->context.trace_id));
    write_id(out, TAG(2, "spanId"), MAP_KEY(span->context.span_id));
    if (span->parent_id)
        write_id(out, TAG(4, "parentSpanId"), MAP_KEY(span->parent_id));
    write_text(out, TAG(5, "name"), span->name);
    write_enum(out, TAG(6, "kind"), (int)span->kind);
    write_time(out, TAG(7, "startTimeUnixNano"), span->start);
    write_time(out, TAG(8, "endTimeUnixNano"), MAX(span->start, span->end));
    write_attributes(out, 9, span->attributes);
    Writer status = write_message(out, TAG(15, "status"));
    if (span->failed)
        write_enum(status, TAG(3, "code"), STATUS_ERROR);
    write_end(status);
    write_end(out);
}

Export export_of_spans(Arena *arena, Envelope envelope, const List *spans)
{
    Request request = begin_request(arena, envelope, "resourceSpans", "scopeSpans");
    LIST_EACH(span, spans, Record, link)
        write_span(write_item(request.of_scope, TAG(2, "spans")), span);
    return finish_request(request, spans->count);
}

/* Logs. */

static void write_log(Writer out, const Record *log)
{
    write_time(out, TAG(1, "timeUnixNano"), log->end);
    write_enum(out, TAG(2, "severityNumber"), SEVERITY_INFO);
    write_text(out, TAG(3, "severityText"), STR("info"));
    Writer body = write_message(out, TAG(5, "body"));
    write_text(body, TAG(1, "stringValue"), log->name);
    write_end(body);
    write_attributes(out, 6, log->attributes);
    if (log->context.is_sampled) {
        write_id(out, TAG(9, "traceId"), MAP_KEY(log->context.trace_id));
        write_id(out, TAG(10, "spanId"), MAP_KEY(log->context.span_id));
    }
    write_time(out, TAG(11, "observedTimeUnixNano"), log->end);
    write_end(out);
}

Export export_of_logs(Arena *arena, Envelope envelope, const List *logs)
{
    Request request = begin_request(arena, envelope, "resourceLogs", "scopeLogs");
    LIST_EACH(log, logs, Record, link)
        write_log(write_item(request.of_scope, TAG(2, "logRecords")), log);
    return finish_request(request, logs->count);
}

/* Metrics. */

/* One instrument, as it is to be exported. */
typedef struct {
    const Instrument *instrument;
    Points now, earlier;
    bool is_delta;
    Micros since, time;
    Micros time_unit;
} Stream;

static Point point_at(const Stream *stream, size_t index)
{
    Point point = stream->now.points[index];
    if (index < stream->earlier.count) {
        point.value -= stream->earlier.points[index].value;
        for (size_t i = 0; i < BUCKET_COUNT; i++)
            point.buckets[i] -= stream->earlier.points[index].buckets[i];
    }
    return point;
}

static double in_time_unit(const Stream *stream, Micros time)
{
    return (double)time / (double)stream->time_unit;
}

static void write_distribution(Writer out, const Stream *stream, const Point *point)
{
    double bounds[COUNT_OF(bucket_bounds)];
    for (size_t i = 0; i < COUNT_OF(bounds); i++)
        bounds[i] = in_time_unit(stream, bucket_bounds[i]);
    write_fixed64(out, TAG(4, "count"), point_count(point));
    write_double(out, TAG(5, "sum"), in_time_unit(stream, point->value));
    write_fixed64s(out, TAG(6, "bucketCounts"), point->buckets, BUCKET_COUNT);
    write_doubles(out, TAG(7, "explicitBounds"), bounds, COUNT_OF(bounds));
}

static void write_point(Writer out, const Stream *stream, Point point)
{
    const Instrument *instrument = stream->instrument;
    bool is_histogram = instrument->kind == INSTRUMENT_HISTOGRAM;
    write_time(out, TAG(2, "startTimeUnixNano"), stream->since);
    write_time(out, TAG(3, "timeUnixNano"), stream->time);
    if (is_histogram)
        write_distribution(out, stream, &point);
    else if (instrument->unit == UNIT_TIME)
        write_double(out, TAG(4, "asDouble"), in_time_unit(stream, point.value));
    else
        write_fixed64(out, TAG(6, "asInt"), point.value);
    for (size_t i = 0; i < MAX_LABELS && instrument->labels[i]; i++)
        write_attribute(out, is_histogram ? 9 : 7, str_from(instrument->labels[i]),
                        (LogField){.text = point.labels.values[i]});
    write_end(out);
}

static bool accumulates(const Instrument *instrument)
{
    return instrument->kind == INSTRUMENT_COUNTER || instrument->kind == INSTRUMENT_HISTOGRAM;
}

static Str unit_of(const Stream *stream)
{
    if (stream->instrument->unit == UNIT_TIME)
        return stream->time_unit == MILLIS(1) ? STR("ms") : STR("s");
    return stream->instrument->unit == UNIT_BYTES ? STR("By") : STR("");
}

static void write_metric(Writer of_scope, const Stream *stream, Str name)
{
    static const Tag data_tags[] = {
        [INSTRUMENT_COUNTER] = {7, "sum"},
        [INSTRUMENT_LEVEL] = {5, "gauge"},
        [INSTRUMENT_GAUGE] = {5, "gauge"},
        [INSTRUMENT_HISTOGRAM] = {9, "histogram"},
    };
    const Instrument *instrument = stream->instrument;
    Writer metric = write_item(of_scope, TAG(2, "metrics"));
    write_text(metric, TAG(1, "name"), name);
    write_text(metric, TAG(2, "description"), str_from(instrument->help));
    write_text(metric, TAG(3, "unit"), unit_of(stream));

    Writer data = write_message(metric, data_tags[instrument->kind]);
    for (size_t i = 0; i < stream->now.count; i++)
        write_point(write_item(data, TAG(1, "dataPoints")), stream, point_at(stream, i));
    if (accumulates(instrument))
        write_enum(data, TAG(2, "aggregationTemporality"),
                   stream->is_delta ? TEMPORALITY_DELTA : TEMPORALITY_CUMULATIVE);
    if (instrument->kind == INSTRUMENT_COUNTER)
        write_bool(data, TAG(3, "isMonotonic"), true);
    write_end(data);
    write_end(metric);
}

/* Such as postern.attempt_duration, which a collector turns back into the Prometheus name. */
static Str dotted_name(Arena *arena, const Instrument *instrument)
{
    static const Str suffixes[] = {STR_INIT("_total"), STR_INIT("_seconds"), STR_INIT("_bytes")};
    Str rest = str_from(instrument->name), space = str_cut(&rest, '_');
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (str_ends_with(rest, suffixes[i]))
            rest.len -= suffixes[i].len;
    return ARENA_CONCAT(arena, space, STR("."), rest);
}

static Stream stream_of(Metric metric, const Reading *reading, const Reading *earlier)
{
    const Instrument *instrument = &instruments[metric];
    bool is_delta = earlier && accumulates(instrument);
    return (Stream){
        .instrument = instrument,
        .now = reading->of[metric],
        .earlier = is_delta ? earlier->of[metric] : (Points){0},
        .is_delta = is_delta,
        .since = is_delta ? MAX(earlier->time, reading->since) : reading->since,
        .time = reading->time,
        .time_unit = instrument->outpost_names[0] ? MILLIS(1) : SECONDS(1),
    };
}

Export export_of_metrics(Arena *arena, Envelope envelope, const Reading *reading,
                         const Reading *earlier)
{
    Request request = begin_request(arena, envelope, "resourceMetrics", "scopeMetrics");
    size_t count = 0;
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        Stream stream = stream_of(metric, reading, earlier);
        const char *const *outpost_names = stream.instrument->outpost_names;
        Str names[] = {
            outpost_names[0] ? str_from(outpost_names[0]) : dotted_name(arena, stream.instrument),
            str_from(outpost_names[1]),
        };
        for (size_t i = 0; i < COUNT_OF(names) && names[i].len && stream.now.count; i++) {
            write_metric(request.of_scope, &stream, names[i]);
            count += stream.now.count;
        }
    }
    return finish_request(request, count);
}
