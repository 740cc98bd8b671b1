/* shard.h: one delivery loop. It does what its dispatcher says, for the tenants that hash to it.
 * Threads: any but its own may call it. */
#pragma once

#include "deliver/dispatch.h"
#include "deliver/engine.h"

typedef struct Shard Shard;

Shard *shard_start(const EngineOptions *options, DispatchLimits limits);
MUST_USE bool shard_open_sink(Shard *shard, Error *err); /* For operator events. */
void shard_offer(Shard *shard, List deliveries);         /* At least one. */
void shard_wake(Shard *shard, LaneRef lane);
/* About how many offers are waiting for nothing but this node's own time. */
size_t shard_lag(Shard *shard);
bool shard_is_responsive(Shard *shard);

/* Stopping takes three steps, so that all shards can drain at the same time. */
void shard_begin_drain(Shard *shard, Micros deadline);
void shard_await_drain(Shard *shard);
void shard_free(Shard *shard);
