#include "otlp/exporter.h"

#include "otlp/courier.h"
#include "otlp/spool.h"

#define FLUSH_TIME SECONDS(1)

/* One signal's way out. Metrics are read when they are due, and have no use for the spool. */
typedef struct {
    Exporter *exporter;
    Courier courier;
    Spool spool;
    Micros interval;
    Timer timer;
    bool is_due;
} Channel;

struct Exporter {
    const OtelSettings *settings;
    const OutboundRules *rules;
    Arena arena;
    StrMap resource;
    Error failure; /* Of opening. */
    Loop *loop;
    Channel channels[OTEL_SIGNAL_COUNT];

    Arena last_reading_arena;
    Reading last_reading; /* For deltas. */

    enum { RUNNING, FLUSHING, FLUSHED } state;
    Timer flush_deadline;
    Waiter flushed;
};

static bool is_on(const Channel *channel)
{
    return channel->courier.target.exporter != OTEL_EXPORTER_NONE;
}

static bool is_for_metrics(const Channel *channel)
{
    return channel->courier.signal == OTEL_METRICS;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name to declare. */
#define EACH_CHANNEL(channel, exporter)                                 \
    for (Channel *channel = (exporter)->channels;                       \
         channel < (exporter)->channels + OTEL_SIGNAL_COUNT; channel++) \
        if (is_on(channel))
/* NOLINTEND(bugprone-macro-parentheses) */

/* Exporting. */

static Export take_metrics(Exporter *exporter, Arena *arena, Envelope envelope)
{
    if (exporter->settings->temporality == OTEL_CUMULATIVE)
        return export_of_metrics(arena, envelope, meter_read(arena), NULL);
    Arena kept = {0};
    Reading *reading = meter_read(&kept);
    Export export = export_of_metrics(arena, envelope, reading, &exporter->last_reading);
    arena_release(&exporter->last_reading_arena);
    exporter->last_reading_arena = kept;
    exporter->last_reading = *reading;
    return export;
}

static Export take_export(Channel *channel)
{
    Courier *courier = &channel->courier;
    bool is_for_console = courier->target.exporter == OTEL_EXPORTER_CONSOLE;
    Envelope envelope = {is_for_console ? FORMAT_JSON : FORMAT_PROTOBUF,
                         channel->exporter->resource};
    if (is_for_metrics(channel))
        return take_metrics(channel->exporter, &courier->arena, envelope);

    List batch = spool_take(&channel->spool);
    Export export = (courier->signal == OTEL_TRACES ? export_of_spans : export_of_logs)(
        &courier->arena, envelope, &batch);
    records_free(&batch);
    return export;
}

static bool has_export_ready(const Channel *channel)
{
    if (is_for_metrics(channel))
        return channel->is_due;
    size_t count = channel->spool.count;
    bool is_pressed = channel->is_due || channel->exporter->state == FLUSHING;
    return count >= (is_pressed ? 1 : channel->spool.batch_size);
}

static void end_flush(Timer *deadline)
{
    Exporter *exporter = CONTAINER_OF(deadline, Exporter, flush_deadline);
    timer_stop(deadline);
    exporter->state = FLUSHED;
    op_complete(&exporter->flushed.op);
}

static void end_flush_if_done(Exporter *exporter)
{
    EACH_CHANNEL(channel, exporter)
    {
        if (!channel->courier.is_failing && (channel->courier.is_busy || has_export_ready(channel)))
            return;
    }
    end_flush(&exporter->flush_deadline);
}

/* Follows every change to a channel. An empty spool leaves no timer running. */
static void review(Channel *channel)
{
    Exporter *exporter = channel->exporter;
    Courier *courier = &channel->courier;
    bool is_hopeless = exporter->state == FLUSHING && courier->is_failing;
    if (exporter->state == FLUSHED)
        return;
    if (!courier->is_busy && !is_hopeless && has_export_ready(channel)) {
        channel->is_due = false;
        timer_stop(&channel->timer);
        courier_send(courier, take_export(channel));
    }
    if (exporter->state == FLUSHING)
        end_flush_if_done(exporter);
    else if (!channel->is_due && !timer_is_running(&channel->timer) &&
             (is_for_metrics(channel) || channel->spool.count))
        timer_start(&channel->timer, channel->interval);
}

static void on_due(Timer *timer)
{
    Channel *channel = CONTAINER_OF(timer, Channel, timer);
    channel->is_due = true;
    review(channel);
}

static void on_spool_news(Spool *spool)
{
    review(CONTAINER_OF(spool, Channel, spool));
}

static void on_courier_idle(Courier *courier)
{
    review(CONTAINER_OF(courier, Channel, courier));
}

/* Starting and stopping. */

static bool open_channel(Exporter *exporter, Channel *channel, Error *err)
{
    const OtelSettings *settings = exporter->settings;
    const OutboundRules *rules = exporter->rules;
    OtelSignal signal = channel->courier.signal;
    channel->interval = MILLIS(settings->batching[signal].interval_ms);
    if (!is_for_metrics(channel))
        spool_init(&channel->spool, exporter->loop, signal_name(signal),
                   &settings->batching[signal], on_spool_news);
    HttpClientOptions options = {rules->guard, rules->service_proxies,
                                 STR("Postern/" POSTERN_VERSION), .max_connections = 1};
    TlsFiles files = {settings->certificate.ptr, settings->client_certificate.ptr,
                      settings->client_key.ptr};
    if (!courier_open(&channel->courier, exporter->loop, options, files, err))
        return fail_within(err,
                           "OTEL_EXPORTER_OTLP_CERTIFICATE, _CLIENT_CERTIFICATE or _CLIENT_KEY");
    review(channel);
    return true;
}

static void set_up(void *arg)
{
    Exporter *exporter = arg;
    timer_init(&exporter->flush_deadline, exporter->loop, end_flush);
    EACH_CHANNEL(channel, exporter)
    {
        timer_init(&channel->timer, exporter->loop, on_due);
        if (!exporter->failure.kind)
            open_channel(exporter, channel, &exporter->failure);
    }
}

static bool read_settings(Exporter *exporter, Sampler *sampler, Error *err)
{
    for (OtelSignal signal = 0; signal < OTEL_SIGNAL_COUNT; signal++) {
        Channel *channel = &exporter->channels[signal];
        *channel = (Channel){.exporter = exporter,
                             .courier = {.signal = signal, .on_idle = on_courier_idle}};
        if (!target_of(&exporter->arena, exporter->settings, signal, &channel->courier.target, err))
            return false;
    }
    return resource_of(&exporter->arena, exporter->settings, &exporter->resource, err) &&
           sampler_of(exporter->settings, sampler, err);
}

static RecordSink *sink_of(Channel *channel)
{
    return is_on(channel) ? &channel->spool.sink : NULL;
}

static bool start_loop(Exporter *exporter, Error *err)
{
    exporter->loop = loop_start("otel");
    loop_call(exporter->loop, set_up, exporter);
    *err = exporter->failure;
    return !err->kind;
}

bool exporter_start(const OtelSettings *settings, const OutboundRules *rules, Exporter **out,
                    Error *err)
{
    *out = NULL;
    if (!settings->service_name.len || settings->is_disabled)
        return true;
    Exporter *exporter = NEW(Exporter);
    exporter->settings = settings;
    exporter->rules = rules;
    Sampler sampler;
    if (!read_settings(exporter, &sampler, err) || !start_loop(exporter, err)) {
        exporter_free(exporter);
        return false;
    }
    recording = (Recording){sink_of(&exporter->channels[OTEL_TRACES]),
                            sink_of(&exporter->channels[OTEL_LOGS]), sampler};
    *out = exporter;
    return true;
}

static void begin_flush(void *arg)
{
    Exporter *exporter = arg;
    exporter->state = FLUSHING;
    timer_start(&exporter->flush_deadline, FLUSH_TIME);
    exporter->channels[OTEL_METRICS].is_due = true;
    EACH_CHANNEL(channel, exporter)
    {
        channel->courier.is_last_chance = true;
        review(channel);
    }
    if (exporter->state == FLUSHING)
        end_flush_if_done(exporter);
}

void exporter_begin_flush(Exporter *exporter)
{
    if (!exporter)
        return;
    waiter_op(&exporter->flushed);
    loop_call(exporter->loop, begin_flush, exporter);
}

static void tear_down(void *arg)
{
    Exporter *exporter = arg;
    exporter->state = FLUSHED;
    EACH_CHANNEL(channel, exporter)
    {
        timer_stop(&channel->timer);
        courier_close(&channel->courier);
        spool_free(&channel->spool);
    }
}

void exporter_free(Exporter *exporter)
{
    if (!exporter)
        return;
    recording = (Recording){0};
    if (exporter->flushed.op.resume)
        waiter_wait(&exporter->flushed);
    if (exporter->loop) {
        loop_call(exporter->loop, tear_down, exporter);
        loop_stop(exporter->loop);
    }
    arena_release(&exporter->last_reading_arena);
    arena_release(&exporter->arena);
    free(exporter);
}
