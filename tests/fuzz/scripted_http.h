/* scripted_http.h: for targets whose parser is inside a client of some HTTP API. The linker puts
 * this in place of the HTTP client, so nothing is sent. */
#pragma once

#include "net/client/outbound.h"

/* The first member of the target's own struct. Each function runs on the loop. */
typedef struct Caller {
    void (*open)(struct Caller *caller, const Outbound *outbound);
    void (*turn)(struct Caller *caller); /* Optional: after each turn of the loop. */
    void (*close)(struct Caller *caller);
} Caller;

extern const OutboundRules scripted_rules;

/* Each line of the script answers the caller's next call. It is the body of a 200, unless it starts
 * with another status and a space. Ends once the caller has nothing to do but wait. */
void run_script(Caller *caller, Str script);
