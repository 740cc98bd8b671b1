/* parking.h: takes a copy of a message away from its queue for a while.
 *
 *     fanout -> holding queue (TTL) -> fanout postern.delay.return.HASH -> the queue
 *
 * Fanouts ignore the routing key, so the copy keeps its own all the way, which a direct dead-letter
 * exchange will need; and no other queue that the key matches gets a second copy.
 *
 * It has a connection of its own, and only while in use: a broker that is short of memory stops
 * reading from one that publishes, acks included. Threads: the outbound's loop only. */
#pragma once

#include "net/client/outbound.h"

#include <postern/amqp.h>

typedef struct Parking Parking;

/* The caller keeps it, and the message, alive until `done` has been called from the loop. */
typedef struct ParkRequest {
    const PosternAmqpMessage *message;
    Micros delay;
    void (*done)(struct ParkRequest *request);

    bool is_parked;
    Micros safe_in; /* If so: how long to wait before giving up the original. */

    Link link; /* The parking's own, as is the next. */
    Parking *parking;
} ParkRequest;

Parking *parking_new(const Outbound *outbound, const char *url, const char *queue); /* Borrows. */
void parking_free(Parking *parking); /* With no request in progress. */

/* False, with no call of `done`, for a while after the broker has refused or failed. */
MUST_USE bool parking_submit(Parking *parking, ParkRequest *request);
/* The queue may have been deleted, and its binding with it. */
void parking_forget_binding(Parking *parking);
void parking_disconnect(Parking *parking); /* Requests in progress then fail. */

bool parking_has_held(const PosternAmqpMessage *message);
