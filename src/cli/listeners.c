#include "cli/listeners.h"

#include "cli/wiring.h"
#include "net/url.h"

static const char *const port_names[PORT_COUNT] = {"api", "public", "metrics"};

typedef struct {
    const char *settings; /* To blame for a clash. */
    Str host;
    int64_t port; /* Or SETTING_OFF. */
    /* Its part of the node's connections, so that a crowd at one port cannot shut another. */
    size_t weight;
} Plan;

static Plan plan_of(const Settings *settings, Port port)
{
    const Plan plans[PORT_COUNT] = {
        [PORT_MAIN] = {"API_HOST and API_PORT", settings->api_host, settings->api_port, 32},
        [PORT_PUBLIC] = {"PUBLIC_HOST and PUBLIC_PORT", settings->public_host,
                         settings->public_port, 16},
        [PORT_METRICS] = {"METRICS_HOST and METRICS_PORT", settings->metrics_host,
                          settings->metrics_port, 1},
    };
    return plans[port];
}

static size_t total_weight(const Settings *settings)
{
    size_t total = plan_of(settings, PORT_MAIN).weight;
    for (Port port = PORT_MAIN + 1; port < PORT_COUNT; port++) {
        Plan plan = plan_of(settings, port);
        total += plan.port == SETTING_OFF ? 0 : plan.weight;
    }
    return total;
}

bool listeners_bind(Listeners *listeners, const Settings *settings, size_t threads,
                    size_t max_connections, Arena *arena, Error *err)
{
    for (Port port = 0; port < PORT_COUNT; port++) {
        Plan plan = plan_of(settings, port);
        if (plan.port == SETTING_OFF)
            continue;
        HttpServerOptions options = {
            .host = plan.host,
            .port = (int)plan.port,
            .threads = port == PORT_MAIN ? threads : 1, /* Events arrive by no other. */
            .max_connections = howmany(max_connections * plan.weight, total_weight(settings)),
            .tls = wire_tls(settings),
        };
        HttpServer **server = &listeners->servers[port];
        if (!http_server_open(options, server, err))
            return fail_within(err, "%s", plan.settings);
        listeners->urls[port] =
            url_of_server(arena, options.tls.certificate, plan.host, http_server_port(*server));
    }
    return true;
}

void listeners_serve(Listeners *listeners, Api *api)
{
    api_serve(api, listeners->servers);
    for (Port port = PORT_MAIN + 1; port < PORT_COUNT; port++)
        if (listeners->servers[port])
            log_info("also listening", LOG_TEXT("port", port_names[port]),
                     LOG_STR("url", listeners->urls[port]));
    log_info("listening", LOG_STR("url", listeners->urls[PORT_MAIN]),
             LOG_TEXT("version", POSTERN_VERSION));
}

void listeners_close(Listeners *listeners, Micros deadline)
{
    for (Port port = 0; port < PORT_COUNT; port++)
        http_server_close(listeners->servers[port], deadline);
}
