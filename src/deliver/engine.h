/* engine.h: takes deliveries from publishing and from the store, attempts them on loops of its own,
 * and records what happened. Threads: any may call it. */
#pragma once

#include "destinations/registry.h"
#include "schedule/schedule.h"
#include "store/catalog.h"

typedef struct Engine Engine;

/* All borrowed until engine_free(). */
typedef struct {
    const Settings *settings;
    const Registry *registry;
    Store *store;
    Catalog *catalog;
    Schedule *schedule;
    const OutboundRules *outbound, *operator_outbound;
    size_t max_connections; /* For the whole engine. */
    size_t threads;         /* With none, it leaves all delivering to other nodes. */
} EngineOptions;

/* Even if it fails, *out may have to be drained and freed. */
MUST_USE bool engine_start(EngineOptions options, Engine **out, Error *err);
/* Starts nothing more, and gives the attempts in progress until the monotonic deadline. What it
 * still holds, or is offered later, stays held in the store. NULL is fine. */
void engine_drain(Engine *engine, Micros deadline);
/* Once drained, and with nothing more to be published: passes what it holds to the other nodes, if
 * the store is shared. NULL is fine. */
void engine_hand_over(Engine *engine);
/* Only once the store and the catalog have nothing left to complete. NULL is fine. */
void engine_free(Engine *engine);

/* If not, an Accept should leave its deliveries waiting. */
bool engine_takes_offers(Engine *engine);
/* Around the accepting of a batch, to which sending gives way. */
void engine_begin_batch(Engine *engine);
void engine_end_batch(Engine *engine);
/* Takes over the deliveries that an Accept has just stored, without blocking. Returns how long to
 * keep the publisher waiting, which is 0 unless this node is short of time. `batch_size` is how
 * many events came in its request. */
Micros engine_offer(Engine *engine, SharedEvent *shared, const Accept *accept, int64_t epoch,
                    size_t batch_size);
/* Has one manual attempt made, even across a restart. Blocks until that is stored. */
MUST_USE bool engine_request_retry(Engine *engine, const Event *event,
                                   const Destination *destination, Error *err);
/* Call after a commit that may have made the lane's stored work due. It does not block. */
void engine_wake(Engine *engine, LaneRef lane);
/* Sends an operator event, if its topic is wanted. Blocks until that is stored. `data` is JSON. */
MUST_USE bool engine_notify_operator(Engine *engine, const char *topic, Str data, Error *err);
/* False when a delivery loop has had work handed to it and has not answered for a long time. */
bool engine_is_delivering(Engine *engine);
