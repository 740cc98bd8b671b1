/* call.h: one request to the API, as its handler sees it.
 * Threads:   one at a time: the request's loop, and then perhaps a worker.
 * Ownership: a Call lives in the request's arena, and goes with it once it has been answered. */
#pragma once

#include "api/services.h"
#include "api/target.h"
#include "api/turnstile.h"
#include "net/server/http_server.h"
#include "telemetry/trace.h"

typedef struct {
    Turn turn; /* For the wait for a worker. */
    const struct ApiRoute *route;
    const ApiServices *services;
    HttpRequest *request;
    Port port;         /* That it arrived at. */
    Micros arrived_at; /* By the monotonic clock. */
    TraceContext span; /* None unless it is traced. */
    uint64_t parent_span_id;
    Arena *arena;
    PathParams path;
    Query query;
    bool by_admin;
    bool draining; /* The server was shutting down when the call arrived. */

    /* The one tenant that the call is confined to, by its path or its token; else empty. */
    Str tenant_id;
    const Tenant *tenant; /* That tenant, freshly loaded, while a blocking handler runs. */

    Json *body;      /* Once call_read_body() has succeeded. */
    bool has_notice; /* Its write has an operator event with it. */
    HttpReply reply;
} Call;

/* Parses the body, which must be a JSON object. */
MUST_USE bool call_read_body(Call *call, Error *err);
MUST_USE bool call_query_list(Call *call, const char *name, StrList *values, Error *err);
/* Absent is false. Anything but true or false is refused, since a typo must not pass for either. */
MUST_USE bool call_query_flag(Call *call, const char *name, bool *value, Error *err);
/* The tenants whose history the call may search: its own, else the one chosen, else any. */
StrList call_tenant_scope(Call *call, Str chosen);

/* Each sets the reply and is true, so that succeeding takes one statement. */
bool call_reply(Call *call, int status, Str json);
bool call_reply_success(Call *call, int status); /* {"success":true} */

/* Each sets the reply to an error whose `data` is an object, which an Error cannot hold. The caller
 * then returns false, leaving its Error as it is. */
void call_refuse(Call *call, int status, const char *message, const char *key, const char *value);
void call_refuse_parameter(Call *call, const char *name, const char *problem);
