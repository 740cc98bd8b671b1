/* dial.h: makes a transport along a route: resolves, applies the guard, connects, tunnels through
 * each proxy and shakes hands. It keeps no time. Threads: one loop's thread only. */
#pragma once

#include "net/client/http_client.h"
#include "net/client/resolver.h"
#include "net/client/route.h"
#include "net/client/tls.h"
#include "net/client/transport.h"

typedef struct Dial Dial;

/* Borrowed by every dial that is made with it. */
typedef struct {
    Loop *loop;
    const AddressGuard *guard;
    Resolver *resolver;
    TlsContext *tls;
    Str user_agent;
} Dialer;

Dialer dialer_new(Loop *loop, const AddressGuard *guard, Str user_agent); /* Borrows all three. */
void dialer_free(Dialer *dialer); /* After its dials and their transports. */

/* Called once, from the loop, with a transport that is now the owner's, or with NULL if it failed.
 * It may free the dial. */
typedef void DialDone(void *owner, Transport *transport);

typedef struct {
    const Route *route; /* It must outlive the transport. */
    bool offer_http2;
    Micros call_timeout; /* TCP is to give up on a silent peer soon after a call would. */
    DialDone *done;
    void *owner;
} DialOptions;

Dial *dial_start(const Dialer *dialer, DialOptions options);
void dial_free(Dial *dial); /* At any time. NULL is fine. */

HttpResponse dial_explain_failure(const Dial *dial, Arena *arena);
/* For a call that has stopped waiting. Whose fault that is depends on how far the dial has got. */
HttpResponse dial_explain_timeout(const Dial *dial, Arena *arena, Micros timeout);
