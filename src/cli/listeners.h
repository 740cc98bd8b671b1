/* listeners.h: the ports that a node listens on. api.h says what each of them serves. */
#pragma once

#include "api/api.h"

typedef struct {
    const char *settings; /* To blame for a clash. */
    Str host;
    int64_t port; /* Or SETTING_OFF. */
    /* Its part of the node's connections, so that a crowd at one port cannot shut another. */
    size_t weight;
    bool is_secure;
} ListenerPlan;

ListenerPlan listeners_plan(const Settings *settings, Port port);
Str listeners_local_url(Arena *arena, ListenerPlan plan); /* How this machine reaches it. */

/* Starts zeroed. A port that is turned off has no server. */
typedef struct {
    HttpServer *servers[PORT_COUNT];
    Str urls[PORT_COUNT]; /* Such as http://127.0.0.1:3333 */
} Listeners;

/* Binds them, so that a clash is found early. They share `max_connections`. Close them even after a
 * failure. */
MUST_USE bool listeners_bind(Listeners *listeners, const Settings *settings, size_t threads,
                             size_t max_connections, Arena *arena, Error *err);
void listeners_serve(Listeners *listeners, Api *api);
void listeners_close(Listeners *listeners, Micros deadline);
