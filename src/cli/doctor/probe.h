/* probe.h: asks a peer one harmless question, with the client that the server would use, and
 * reports the answer. Everything here but probe_run() is for the loop that it starts. */
#pragma once

#include "cli/doctor/checks.h"

#define PROBE_TIME SECONDS(10) /* For a client's own deadline, which explains itself best. */

typedef struct Probe Probe;

/* False for a setting that is wrong. Otherwise it leads to probe_end(). */
typedef bool ProbeStart(Probe *probe, Error *err);

struct Probe {
    Arena *arena;
    const Settings *settings;
    const Outbound *outbound;
    const void *target; /* Whatever probe_run() was given. */
    /* Optional. It is called once the HTTP clients are gone, and the loop then turns once more. */
    void (*release)(void *held);
    void *held;
};

void probe_run(Checkup *checkup, const char *subject, const OutboundRules *rules, ProbeStart *start,
               const void *target);
/* Only the first call counts. */
void probe_end(Probe *probe, Finding finding, const char *format, ...) PRINTF_LIKE(3, 4);
