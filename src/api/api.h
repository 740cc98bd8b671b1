/* api.h: the HTTP API, on one or more ports. */
#pragma once

#include "api/services.h"
#include "net/server/http_server.h"

typedef struct Api Api;

Api *api_new(ApiServices services);
void api_serve(Api *api, HttpServer *const servers[PORT_COUNT]); /* Starts those that exist. */
void api_start_draining(Api *api); /* From now on /healthz is 503. Any thread. */
void api_free(Api *api);           /* After the servers have closed. NULL is fine. */
