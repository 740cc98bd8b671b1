#include "cli/doctor/probe.h"

#define LONGEST_WAIT (3 * PROBE_TIME) /* Credentials may have to be fetched first. */
#define MAX_CONNECTIONS 4

typedef struct {
    Probe probe;
    const OutboundRules *rules;
    ProbeStart *start;
    Loop *loop;
    Outbound *outbound;
    Timer deadline;
    Waiter ended;
    Finding finding;
    Str words; /* Set once it has ended. */
} Run;

void probe_end(Probe *probe, Finding finding, const char *format, ...)
{
    Run *run = CONTAINER_OF(probe, Run, probe);
    if (run->words.ptr)
        return;
    va_list args;
    va_start(args, format);
    run->words = arena_vprintf(probe->arena, format, args);
    va_end(args);
    run->finding = finding;
    timer_stop(&run->deadline);
    op_complete(&run->ended.op);
}

static void give_up(Timer *timer)
{
    probe_end(&CONTAINER_OF(timer, Run, deadline)->probe, BROKEN,
              "gave no answer; check its address, and any firewall on the way");
}

static void set_up(void *arg)
{
    Run *run = arg;
    run->probe.outbound = run->outbound = outbound_new(run->loop, run->rules, MAX_CONNECTIONS);
    timer_init(&run->deadline, run->loop, give_up);
    timer_start(&run->deadline, LONGEST_WAIT);
    Error err = {0};
    if (!run->start(&run->probe, &err))
        probe_end(&run->probe, BROKEN, "%s", err.message);
}

static void tear_down(void *arg)
{
    Run *run = arg;
    outbound_drop_calls(run->outbound);
    if (run->probe.release)
        run->probe.release(run->probe.held);
    outbound_free(run->outbound);
}

void probe_run(Checkup *checkup, const char *subject, const OutboundRules *rules, ProbeStart *start,
               const void *target)
{
    Run run = {
        .probe = {.arena = &checkup->arena, .settings = &checkup->settings, .target = target},
        .rules = rules,
        .start = start,
        .loop = loop_start("probe"),
    };
    waiter_op(&run.ended);
    loop_call(run.loop, set_up, &run);
    waiter_wait(&run.ended);
    loop_call(run.loop, tear_down, &run);
    loop_stop(run.loop);
    report(checkup, run.finding, subject, "%s", run.words.ptr);
}
