#include "api/api.h"

#include "api/admission.h"
#include "api/health.h"
#include "api/nodes.h"
#include "api/pages.h"
#include "api/reply.h"
#include "api/reporting.h"
#include "api/routes.h"
#include "api/surveys.h"
#include "api/workers.h"
#include "telemetry/meter.h"

#define MAX_BODY_BYTES MIB(1)
#define MAX_BATCH_BYTES MIB(16)

/* What one port's server hands back with each request. */
typedef struct {
    Api *api;
    Port port;
} Entrance;

struct Api {
    Entrance entrances[PORT_COUNT];
    ApiServices services;
    Workers *workers;
    atomic_bool draining;
};

Api *api_new(ApiServices services)
{
    Api *api = NEW(Api);
    api->services = services;
    api->services.pages = pages_new(services.settings);
    api->services.backlog = memo_new(describe_backlog, &api->services);
    api->services.worst_destinations = memo_new(describe_worst_destinations, &api->services);
    api->workers = workers_new();
    meter_observe_with(health_set_gauges, &api->services);
    return api;
}

void api_start_draining(Api *api)
{
    api->draining = true;
}

void api_free(Api *api)
{
    if (!api)
        return;
    meter_observe_with(NULL, NULL);
    workers_free(api->workers);
    pages_free(api->services.pages);
    membership_end(api->services.membership);
    memo_free(api->services.backlog);
    memo_free(api->services.worst_destinations);
    free(api);
}

static size_t body_limit(const Api *api, const ApiRoute *route)
{
    size_t event_bytes = publish_max_bytes(api->services.settings);
    if (route->body != BODY_ORDINARY)
        return route->body == BODY_EVENT ? event_bytes : MAX(MAX_BATCH_BYTES, event_bytes + KIB(1));
    /* Strangers get none of the memory that tenants' bodies share. */
    return route->access == ACCESS_PUBLIC || route->is_for_scrapers ? 0 : MAX_BODY_BYTES;
}

static bool admit(void *app, HttpRequest *request, HttpAdmission *admission, Error *err)
{
    const Entrance *entrance = app;
    Api *api = entrance->api;
    Call *call = ARENA_NEW(request->arena, Call);
    call->port = entrance->port;
    call->services = &api->services;
    call->request = request;
    call->arena = request->arena;
    call->draining = api->draining;
    call->arrived_at = clock_monotonic();
    request->context = call;
    if (!admit_call(call, http_request_header(request, "Authorization"), err))
        return false;

    report_call_begun(call);
    *admission =
        (HttpAdmission){body_limit(api, call->route), call->by_admin ? (Str){0} : call->tenant_id};
    return true;
}

static void handle(void *app, HttpRequest *request)
{
    const Entrance *entrance = app;
    Call *call = request->context;
    if (call->route->work == WORK_ON_LOOP)
        call->route->start(call);
    else
        workers_take(entrance->api->workers, call);
}

void api_serve(Api *api, HttpServer *const servers[PORT_COUNT])
{
    static const HttpHandler handler = {.admit = admit,
                                        .handle = handle,
                                        .describe = reply_error,
                                        .answered = report_call_answered};
    api->services.membership =
        membership_begin(&api->services, http_server_port(servers[PORT_MAIN]));
    if (servers[PORT_PUBLIC])
        api->services.public_port = http_server_port(servers[PORT_PUBLIC]);
    for (Port port = 0; port < PORT_COUNT; port++) {
        api->entrances[port] = (Entrance){api, port};
        if (servers[port])
            http_server_start(servers[port], &handler, &api->entrances[port]);
    }
}
