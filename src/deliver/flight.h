/* flight.h: takes one delivery from the dispatcher to its next stored state: finds its destination
 * as it is now, sends, and records the outcome. Threads: its loop's only. */
#pragma once

#include "deliver/dispatch.h"
#include "deliver/engine.h"
#include "deliver/senders.h"

/* The flights of one loop, and what they use. */
typedef struct Flights {
    const EngineOptions *options;
    Loop *loop;
    Dispatch *dispatch;
    Senders *senders;
    Sender *sink; /* NULL unless operator events are sent from this loop. */
    void (*on_progress)(struct Flights *flights); /* The dispatcher may have more to say. */

    List all, loads;
    size_t unrecorded_bytes; /* Held by attempts that are over but not yet in the store. */
    size_t returning;        /* Deliveries that are being put back. */
    bool halted;             /* From then on a flight stays where it is. */
    LogThrottle failure_log;
} Flights;

/* Each takes over the delivery. */
void flight_attempt(Flights *flights, Delivery *delivery);
void flight_put_back(Flights *flights, Delivery *delivery);

/* Once halted, with nothing left that could resume them. Their deliveries stay held in the store.
 */
void flights_abandon(Flights *flights);
