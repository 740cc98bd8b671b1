/* link.h: one AMQP link, embedded in whatever sends or receives on it. */
#pragma once

#include "base/buf.h"
#include "brokers/azure/failure.h"

#include <proton/engine.h>

typedef struct BusLink BusLink;

/* Each is optional. None may free the connection. */
typedef struct {
    void (*attached)(BusLink *link);
    void (*credit_changed)(BusLink *link);
    /* The delivery is the owner's to settle. The message is borrowed for the call. */
    void (*received)(BusLink *link, pn_delivery_t *delivery, Str message);
    /* The peer has given a delivery a state, or has settled it. */
    void (*answered)(BusLink *link, pn_delivery_t *delivery);
    /* It is closed already. Without this function, the whole connection fails. */
    void (*detached)(BusLink *link, const BusFailure *failure);
} BusLinkHandlers;

struct BusLink {
    pn_link_t *proton; /* NULL while it is closed. */
    const BusLinkHandlers *handlers;
    size_t max_message_bytes; /* Of those that it receives. */
    size_t granted;           /* Unused credit. A peer can alter Proton's own count. */
    size_t answers_left;      /* How many more the peer may give, about what has been sent. */
    Buf arriving;
    uint64_t last_tag;
};

typedef struct {
    const BusLinkHandlers *handlers;
    Str node;                 /* At the far end. NUL-terminated. */
    size_t max_message_bytes; /* 0 makes it a sender. */
    bool awaits_settlement;   /* The peer is to confirm each outcome that this receiver gives. */
} BusLinkOptions;

/* Our end's address is the link's name, which is unique. */
void bus_link_open(BusLink *link, pn_session_t *session, BusLinkOptions options);
void bus_link_close(BusLink *link);  /* Its deliveries go with it. A closed one is fine. */
void bus_link_forget(BusLink *link); /* Instead, when its connection is freed. */

bool bus_link_can_send(const BusLink *link);
pn_delivery_t *bus_link_send(BusLink *link, Str message);

void bus_link_grant(BusLink *link, size_t credit);

/* For the connection: passes on an event that concerns a link, and may fill in a failure. */
void bus_link_dispatch(pn_event_t *event, BusFailure *failure);
