/* shard.h: one delivery loop. It does what its dispatcher says, for the tenants that hash to it.
 * Threads: any but its own may call it. */
#pragma once

#include "base/pool.h"
#include "deliver/dispatch.h"
#include "deliver/engine.h"

#include <stdatomic.h>

typedef struct Shard Shard;

typedef struct {
    DispatchLimits limits;
    size_t overflow_size; /* It and the rest are explained in overflow.h. */
    Pool *readers;        /* Borrowed, until it has drained. */
    const atomic_int *arriving_batches;
} ShardOptions;

Shard *shard_start(const EngineOptions *options, ShardOptions own);
MUST_USE bool shard_open_sink(Shard *shard, Error *err); /* For operator events. */
void shard_offer(Shard *shard, List deliveries);         /* At least one. */
void shard_wake(Shard *shard, LaneRef lane);
/* About how many offers are waiting for nothing but this node's own time. */
size_t shard_lag(Shard *shard);
bool shard_takes_bursts(Shard *shard); /* Whether its overflow is open. */
bool shard_is_responsive(Shard *shard);

/* Stopping takes three steps, so that all shards can drain at the same time. */
void shard_begin_drain(Shard *shard, Micros deadline);
void shard_await_drain(Shard *shard);
void shard_free(Shard *shard);
