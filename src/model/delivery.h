/* delivery.h: one event on its way to one destination, and the record of an attempt at it. */
#pragma once

#include "base/list.h"
#include "model/event.h"
#include "model/tenant.h"

/* In place of a count of manual retries: the delivery is to end, rather than wait again. */
#define CANCEL_MARK (-1)

/* A delivery that this node holds. The store knows of it, so dropping one loses nothing. */
typedef struct {
    Link link; /* For the queue that holds it at the moment. */
    SharedEvent *shared;
    LaneId lane;
    int64_t ticket;   /* The store's: tells this holding of it from any other. */
    int64_t epoch;    /* Its tenant's, as known when it became held. */
    bool is_metered;  /* It counts against its lane's limits. */
    bool has_expired; /* It was claimed only to be ended, having been parked for too long. */
    bool may_stash;   /* It came in a batch, and its event is cheap to read back. */
    Micros due;
    int attempts;       /* Made so far. */
    int manual_retries; /* Asked for and not yet made. */
} Delivery;

/* A first attempt. It takes a reference of its own. */
Delivery *delivery_new(SharedEvent *shared, LaneId lane, int64_t ticket, int64_t epoch);
void delivery_free(Delivery *delivery);
void delivery_free_all(List *deliveries);

static inline const Event *delivery_event(const Delivery *delivery)
{
    return &delivery->shared->event;
}

static inline LaneRef delivery_lane(const Delivery *delivery)
{
    return (LaneRef){delivery->lane, delivery_event(delivery)->tenant_id};
}

/* Borrows its text. */
typedef struct {
    Seq seq, event_seq;
    LaneId lane;
    Str id, tenant_id, event_id, destination_id, destination_type, topic;
    Micros time; /* When it ended. */
    int64_t latency_ms;
    int number; /* From 1. */
    bool succeeded, manual;
    Str code;
    Str cause;         /* Why it failed, in plain words. */
    Str response_data; /* JSON object, or empty. */
} Attempt;
