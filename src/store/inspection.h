/* inspection.h: what a look at a store finds. Each back end's inspect.h takes one, changing
 * nothing, even beside a server. It fails for whatever would keep a server from opening it. */
#pragma once

#include "base/clock.h"

typedef struct {
    bool exists;
    bool needs_rekey;

    /* Of PostgreSQL only. */
    bool can_lose_commits; /* In a power cut. */
    Micros clock_ahead;    /* Of this machine's. */
} StoreFacts;
