/* http_intake.h: one loop of the HTTP server, with the connections that it has been given.
 * Threads: any but its own may call it. */
#pragma once

#include "net/server/http_server.h"
#include "net/server/http_socket.h"

#include <stdatomic.h>

typedef struct HttpIntake HttpIntake;

typedef struct {
    const HttpHandler *handler;
    void *app;
    size_t threads;             /* Between which the memory for bodies is divided. */
    atomic_size_t *connections; /* Of the whole server. Whoever closes one counts it off. */
} HttpIntakeOptions;

HttpIntake *http_intake_start(HttpIntakeOptions options);
void http_intake_adopt(HttpIntake *intake, HttpSocket socket);
/* Closes each connection once its request is answered, or at the monotonic deadline. */
void http_intake_begin_drain(HttpIntake *intake, Micros deadline);
void http_intake_free(HttpIntake *intake); /* Waits for the drain. */
