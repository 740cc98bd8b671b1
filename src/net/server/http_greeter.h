/* http_greeter.h: takes new connections through the TLS handshake, and then gives them to an
 * intake. A handshake costs as much as dozens of requests, so it has a loop where none of them
 * waits. Threads: any but its own may call it. */
#pragma once

#include "net/server/http_intake.h"

typedef struct HttpGreeter HttpGreeter;

HttpGreeter *http_greeter_start(HttpIntake *intake, HttpIntakeOptions options);
void http_greeter_adopt(HttpGreeter *greeter, HttpSocket socket);
void http_greeter_stop(HttpGreeter *greeter); /* Closes those that it still has. NULL is fine. */
