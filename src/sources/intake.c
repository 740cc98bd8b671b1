#include "sources/intake.h"

#include "sources/arrival.h"
#include "sources/choice.h"

#include <stdio.h>

#define MAX_MESSAGES_IN_HAND 1000
#define MAX_BYTES_IN_HAND MIB(32)
#define MAX_CONNECTIONS 512

struct Intake {
    IntakeOptions options;
    SourceOpener *open;
    Error failure; /* Of opening. */
    SourceHost host;
    Outbound *outbound;
    Counter *counter;
    Arrivals arrivals;
    atomic_bool is_receiving;
    char problem[256]; /* The last that was logged. */
    Waiter flushed;
};

static SourceOpener *const openers[] = {
    [QUEUE_SQS] = sqs_source_open,
    [QUEUE_SERVICE_BUS] = service_bus_source_open,
    [QUEUE_PUBSUB] = pubsub_source_open,
    [QUEUE_RABBITMQ] = rabbitmq_source_open,
};

static void receive(SourceHost *host, QueueMessage *message)
{
    arrival_start(&CONTAINER_OF(host, Intake, host)->arrivals, message);
}

static void report(SourceHost *host, const char *problem)
{
    Intake *intake = CONTAINER_OF(host, Intake, host);
    bool was_receiving = atomic_exchange(&intake->is_receiving, !problem);
    if (!problem && !was_receiving)
        log_info("consuming the publish queue");
    if (problem && strncmp(problem, intake->problem, sizeof intake->problem - 1) != 0)
        log_error("cannot consume the publish queue", LOG_TEXT("error", problem));
    snprintf(intake->problem, sizeof intake->problem, "%s", problem ? problem : "");
}

static void flush_if_drained(Arrivals *arrivals)
{
    if (arrivals->is_stopping && arrivals->all.count == 0)
        arrivals->source->flush(arrivals->source,
                                &CONTAINER_OF(arrivals, Intake, arrivals)->flushed.op);
}

static void set_up(void *arg)
{
    Intake *intake = arg;
    Arrivals *arrivals = &intake->arrivals;
    const Settings *settings = arrivals->publisher->settings;
    Store *store = arrivals->publisher->store;
    int64_t ceiling = settings->queue.max_concurrency;
    intake->outbound = outbound_new(arrivals->loop, intake->options.outbound, MAX_CONNECTIONS);
    intake->host = (SourceHost){
        .settings = &settings->queue,
        .outbound = intake->outbound,
        .max_messages = ceiling ? MIN(ceiling, MAX_MESSAGES_IN_HAND) : MAX_MESSAGES_IN_HAND,
        .max_bytes = MAX_BYTES_IN_HAND,
        .receive = receive,
        .report = report,
    };
    Source *source;
    if (!intake->open(&intake->host, &source, &intake->failure))
        return;
    arrivals->source = source;
    intake->counter = counter_new(store, intake->options.redis, settings->deployment_id);
    arrivals->clerk = clerk_new(arrivals->loop, store, intake->counter,
                                (Policy){&settings->queue, source->can_reject});
}

bool intake_start(IntakeOptions options, Intake **out, Error *err)
{
    QueueBroker broker;
    *out = NULL;
    if (!queue_choose_broker(&options.publisher->settings->queue, &broker, err))
        return false;
    if (broker == QUEUE_NONE)
        return true;
    Intake *intake = NEW(Intake);
    intake->options = options;
    intake->open = openers[broker];
    intake->arrivals = (Arrivals){.loop = loop_start("queue"),
                                  .publisher = options.publisher,
                                  .on_none_left = flush_if_drained};
    loop_call(intake->arrivals.loop, set_up, intake);
    if (intake->arrivals.source) {
        *out = intake;
        return true;
    }
    *err = intake->failure;
    intake_free(intake);
    return false;
}

bool intake_is_receiving(Intake *intake)
{
    return intake->is_receiving;
}

static void begin_drain(void *arg)
{
    Arrivals *arrivals = arg;
    arrivals->is_stopping = true;
    arrivals->source->stop(arrivals->source);
    flush_if_drained(arrivals);
}

void intake_begin_drain(Intake *intake)
{
    if (!intake)
        return;
    waiter_op(&intake->flushed);
    loop_call(intake->arrivals.loop, begin_drain, &intake->arrivals);
}

static void tear_down(void *arg)
{
    Intake *intake = arg;
    Source *source = intake->arrivals.source;
    outbound_drop_calls(intake->outbound);
    if (source)
        source->close(source);
    outbound_free(intake->outbound);
    clerk_free(intake->arrivals.clerk);
    counter_free(intake->counter);
}

void intake_free(Intake *intake)
{
    if (!intake)
        return;
    if (intake->arrivals.source)
        waiter_wait(&intake->flushed);
    loop_call(intake->arrivals.loop, tear_down, intake);
    loop_stop(intake->arrivals.loop);
    free(intake);
}
