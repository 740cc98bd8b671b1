/* origin.h: a scheme, host and port that calls go to, parsed once for as long as it is in use.
 * Threads: one loop's thread only. */
#pragma once

#include "base/map.h"
#include "net/client/route.h"

/* Starts zeroed, but for the rules. */
typedef struct {
    const ProxyRules *proxies;
    Map by_key;
} Origins;

typedef struct {
    MapNode node;
    Origins *origins;
    Arena arena; /* Holds this struct too. */
    size_t holders;
    Route route;
    bool needs_http2;
    /* The pool's: */
    List available;        /* Connections that can take a call, the one to use first at the end. */
    size_t known_capacity; /* How many calls its connections carry at once. 0 until one is made. */
    bool refuses_http2;
} Origin;

/* Finds or makes the owner's origin for the URL, and holds it. NULL if the host or the port is not
 * valid. */
Origin *origins_hold(Origins *origins, Arena *scratch, const UrlParts *url, Str owner);
void origins_free(Origins *origins); /* None may be held. */

Origin *origin_hold(Origin *origin);
void origin_release(Origin *origin); /* The last to do so frees it. NULL is fine. */
