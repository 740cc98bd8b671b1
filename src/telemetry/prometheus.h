/* prometheus.h: a reading in Prometheus's text format. Pure. */
#pragma once

#include "telemetry/meter.h"

#define PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

Str prometheus_text(Arena *arena, const Reading *reading);
