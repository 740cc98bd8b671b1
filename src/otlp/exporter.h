/* exporter.h: sends traces, metrics and audit records to OpenTelemetry, from a loop of its own.
 * Threads: start it before any thread that records, and free it after the last has ended. */
#pragma once

#include "config/settings.h"
#include "net/client/outbound.h"

typedef struct Exporter Exporter;

/* *out is NULL if OpenTelemetry is off. It fails for a wrong setting, never for an absent
 * collector. Borrows the settings and the rules. */
MUST_USE bool exporter_start(const OtelSettings *settings, const OutboundRules *rules,
                             Exporter **out, Error *err);
/* Starts to send what it has, once, unless the collector is failing. NULL is fine, for both. */
void exporter_begin_flush(Exporter *exporter);
void exporter_free(Exporter *exporter); /* Waits until a second after that began, at most. */
