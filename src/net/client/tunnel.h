/* tunnel.h: a plain socket that leads to a host and port, past the guard and through any proxies,
 * for a library that does its own reading, writing and TLS, and that speaks first.
 * Threads: one loop's thread only. */
#pragma once

#include "net/client/dial.h"

typedef struct Tunnel Tunnel;

/* Called once, from the loop. With a socket, which does not block and is now the owner's; or with
 * -1 and the failure, which lasts as long as the tunnel. It may free the tunnel. */
typedef void TunnelDone(void *owner, int fd, const HttpResponse *failure);

typedef struct {
    Str host; /* Copied. */
    int port;
    ProxyChain proxies;
    Micros timeout;
    TunnelDone *done;
    void *owner;
} TunnelOptions;

Tunnel *tunnel_open(const Dialer *dialer, TunnelOptions options);
/* At any time, but keep it while the socket is in use: it carries the bytes to a proxy that speaks
 * TLS. NULL is fine. */
void tunnel_free(Tunnel *tunnel);
