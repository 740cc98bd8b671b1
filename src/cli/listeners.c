#include "cli/listeners.h"

#include "cli/wiring.h"
#include "net/url.h"

static const char *const port_names[PORT_COUNT] = {"api", "public", "metrics"};

ListenerPlan listeners_plan(const Settings *settings, Port port)
{
    bool has_tls = settings->api_tls_cert_file.len;
    const ListenerPlan plans[PORT_COUNT] = {
        [PORT_MAIN] = {"API_HOST and API_PORT", settings->api_host, settings->api_port, 32,
                       has_tls},
        [PORT_PUBLIC] = {"PUBLIC_HOST and PUBLIC_PORT", settings->public_host,
                         settings->public_port, 16, has_tls},
        [PORT_METRICS] = {"METRICS_HOST and METRICS_PORT", settings->metrics_host,
                          settings->metrics_port, 1, false},
    };
    return plans[port];
}

Str listeners_local_url(Arena *arena, ListenerPlan plan)
{
    bool is_everywhere = str_eq(plan.host, STR("0.0.0.0")) || str_eq(plan.host, STR("::"));
    return url_of_server(arena, plan.is_secure, is_everywhere ? STR("localhost") : plan.host,
                         (int)plan.port);
}

static size_t total_weight(const Settings *settings)
{
    size_t total = listeners_plan(settings, PORT_MAIN).weight;
    for (Port port = PORT_MAIN + 1; port < PORT_COUNT; port++) {
        ListenerPlan plan = listeners_plan(settings, port);
        total += plan.port == SETTING_OFF ? 0 : plan.weight;
    }
    return total;
}

bool listeners_bind(Listeners *listeners, const Settings *settings, size_t threads,
                    size_t max_connections, Arena *arena, Error *err)
{
    for (Port port = 0; port < PORT_COUNT; port++) {
        ListenerPlan plan = listeners_plan(settings, port);
        if (plan.port == SETTING_OFF)
            continue;
        HttpServerOptions options = {
            .host = plan.host,
            .port = (int)plan.port,
            .threads = port == PORT_MAIN ? threads : 1, /* Events arrive by no other. */
            .max_connections = howmany(max_connections * plan.weight, total_weight(settings)),
        };
        if (plan.is_secure && !tls_identity_open(wire_tls(settings), &options.identity, err))
            return fail_within(err, "API_TLS_CERT_FILE and API_TLS_KEY_FILE");
        HttpServer **server = &listeners->servers[port];
        if (!http_server_open(options, server, err)) {
            tls_identity_free(options.identity);
            return fail_within(err, "%s", plan.settings);
        }
        listeners->urls[port] =
            url_of_server(arena, plan.is_secure, plan.host, http_server_port(*server));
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
