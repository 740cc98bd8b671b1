#include "otlp/courier.h"

#include "base/backoff.h"

#include <stdio.h>

#define PATIENCE SECONDS(60) /* For one export, over all its tries. */
#define COMPLAINT_INTERVAL SECONDS(60)

static void finish(Courier *courier, int64_t exported)
{
    Labels signal = LABELS(signal_name(courier->signal));
    meter_add(METRIC_OTEL_EXPORTED, signal, exported);
    meter_add(METRIC_OTEL_DROPPED, signal, courier->count - exported);
    arena_release(&courier->try_arena);
    arena_release(&courier->arena);
    courier->is_busy = false;
    courier->on_idle(courier);
}

static void complain(Courier *courier, Str problem)
{
    if (clock_monotonic() < courier->quiet_until)
        return;
    courier->quiet_until = clock_monotonic() + COMPLAINT_INTERVAL;
    log_warn("cannot export telemetry", LOG_STR("signal", signal_name(courier->signal)),
             LOG_STR("error", problem));
}

static void on_answer(Op *op)
{
    Courier *courier = CONTAINER_OF(op, Courier, call.op);
    Receipt receipt = export_receipt(&courier->call);
    if (receipt.problem.len)
        complain(courier, receipt.problem);
    courier->is_failing = receipt.may_retry;
    if (!receipt.may_retry) {
        courier->failures = 0;
        finish(courier, receipt.was_taken ? MAX(courier->count - receipt.rejected, 0) : 0);
        return;
    }
    Micros backoff = backoff_next(&courier->failures);
    if (courier->is_last_chance)
        finish(courier, 0);
    else
        timer_start(&courier->rest, CLAMP(receipt.retry_after, backoff, PATIENCE));
}

static void print_line(Courier *courier)
{
    Str line = ARENA_CONCAT(&courier->arena, courier->call.body, STR("\n"));
    bool ok = fwrite(line.ptr, 1, line.len, stdout) == line.len && fflush(stdout) == 0;
    finish(courier, ok ? courier->count : 0);
}

static void try_sending(Timer *timer)
{
    Courier *courier = CONTAINER_OF(timer, Courier, rest);
    arena_release(&courier->try_arena);
    if (!courier->http)
        print_line(courier);
    else if (clock_monotonic() > courier->give_up_at)
        finish(courier, 0);
    else
        http_client_send(courier->http, &courier->call);
}

void courier_send(Courier *courier, Export export)
{
    courier->is_busy = true;
    courier->count = export.count;
    courier->give_up_at = clock_monotonic() + PATIENCE;
    courier->call = courier->http ? export_call(&courier->arena, &courier->target, export.body)
                                  : (HttpCall){.body = export.body};
    courier->call.arena = &courier->try_arena;
    courier->call.op.resume = on_answer;
    timer_start(&courier->rest, 0);
}

bool courier_open(Courier *courier, Loop *loop, HttpClientOptions options, TlsFiles files,
                  Error *err)
{
    const Target *target = &courier->target;
    timer_init(&courier->rest, loop, try_sending);
    if (target->exporter != OTEL_EXPORTER_OTLP)
        return true;
    if (target->is_grpc && !url_is_https(target->url))
        options.proxies = &proxy_never; /* A forward proxy speaks only HTTP/1.1. */
    courier->http = http_client_new(loop, options);
    return http_client_use_certificates(courier->http, files, err);
}

void courier_close(Courier *courier)
{
    if (courier->is_busy)
        timer_stop(&courier->rest);
    http_client_free(courier->http);
    arena_release(&courier->try_arena);
    arena_release(&courier->arena);
}
