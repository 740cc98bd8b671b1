/* measures.h: the measures and dimensions of the metrics API, by name. */
#pragma once

#include "base/json_writer.h"
#include "store/metrics.h"

typedef struct Measure Measure;

const Measure *measure_find(MetricSet set, Str name); /* NULL if there is none. */
bool measure_needs_latencies(const Measure *measure);
/* Adds it as a member, for the totals of a bucket of that length. */
void measure_show(JsonOut object, const Measure *measure, const Totals *totals, Micros length);

size_t dimension_count(MetricSet set); /* It has the first so many. */
const char *dimension_name(Dimension dimension);
void dimension_show(JsonOut object, Dimension dimension, Str value);
