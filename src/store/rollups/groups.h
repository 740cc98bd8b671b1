/* groups.h: the rows of a metrics query, as they are being summed. Pure. */
#pragma once

#include "base/map.h"
#include "store/rollups/cells.h"

/* Start one with its first three members. */
typedef struct {
    const MetricsQuery *query;
    TimeBuckets buckets;
    Arena *arena;

    Map by_key;
    List groups;
    Buf key;
} Groups;

/* Whether the query may count such rows. Only those may be added, at a time within the buckets. */
bool groups_admit(const Groups *groups, const Facets *facets);
void groups_add(Groups *groups, Micros time, const Facets *facets, int64_t count,
                Latencies latencies);
/* Frees all that is not in the arena. */
Metrics groups_finish(Groups *groups);
