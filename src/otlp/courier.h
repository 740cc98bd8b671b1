/* courier.h: takes one signal's exports to their target, one at a time, and counts what is lost.
 * Threads: made, used and freed on one loop's thread. */
#pragma once

#include "otlp/call.h"
#include "otlp/messages.h"

typedef struct Courier {
    /* The owner's to set, before courier_open(): */
    OtelSignal signal;
    Target target;
    void (*on_idle)(struct Courier *courier); /* It is done with an export, for better or worse. */

    Arena arena; /* For the export in hand, and released with it. */
    bool is_busy;
    bool is_failing;     /* The collector was not to be had at the last try. */
    bool is_last_chance; /* The owner sets it to have nothing tried again. */

    HttpClient *http;
    HttpCall call;
    Arena try_arena;
    Timer rest;
    int64_t count;
    int failures;
    Micros give_up_at, quiet_until;
} Courier;

/* It must be closed even if this fails. */
MUST_USE bool courier_open(Courier *courier, Loop *loop, HttpClientOptions options, TlsFiles files,
                           Error *err);
void courier_close(Courier *courier); /* Drops any export in hand. One never opened is fine. */
void courier_send(Courier *courier, Export export); /* Only when it is not busy. */
