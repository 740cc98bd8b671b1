/* request.h: what goes on the wire for a call, in terms common to both versions of HTTP. Pure. */
#pragma once

#include "net/client/http_client.h"
#include "net/client/route.h"

/* It borrows from the call, its arena and the route. */
typedef struct {
    Str method;
    Str host;   /* With the port, unless that is the scheme's own. */
    Str target; /* The path and query; for a proxy that forwards it, the whole URL. */
    StrPair *headers;
    size_t header_count;
    Str body;
} Request;

/* Why the call cannot be put on the wire, or NULL if it can. */
const char *request_flaw(const HttpCall *call, const UrlParts *url);
Request request_for_call(const HttpCall *call, const UrlParts *url, const Route *route,
                         Str user_agent);
/* Asks the proxy for a tunnel to the peer. */
Request request_for_tunnel(Arena *arena, const Proxy *proxy, const Url *peer, Str user_agent);

bool request_is_head(const Request *request);
Str request_http1_head(Arena *arena, const Request *request);
