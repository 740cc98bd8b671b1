/* Forward proxies. The last of a chain is asked for a tunnel to itself, which tries each hop and
 * each password, and contacts nothing else. */
#include "cli/doctor/probe.h"

#include "net/client/tunnel.h"

#include <unistd.h>

typedef struct {
    const char *setting;
    ProxyChain chain;
} Target;

static void on_tunnel(void *arg, int fd, const HttpResponse *failure)
{
    Probe *probe = arg;
    const Target *target = probe->target;
    if (fd >= 0)
        close(fd);
    /* It is free to refuse that target. */
    if (failure && failure->outcome == HTTP_LOCAL_FAULT)
        probe_end(probe, BROKEN, "%.*s; check %s", STR_ARG(failure->cause), target->setting);
    else
        probe_end(probe, FINE, "%s answers, and does not refuse our credentials", target->setting);
}

static void release_tunnel(void *tunnel)
{
    tunnel_free(tunnel);
}

static bool probe_chain(Probe *probe, Error *err)
{
    (void)err;
    ProxyChain chain = ((const Target *)probe->target)->chain;
    const Url *last = &chain.hops[chain.count - 1].url;
    probe->release = release_tunnel;
    probe->held = tunnel_open(&probe->outbound->dialer, (TunnelOptions){.host = last->host,
                                                                        .port = last->port,
                                                                        .proxies = chain,
                                                                        .timeout = PROBE_TIME,
                                                                        .done = on_tunnel,
                                                                        .owner = probe});
    return true;
}

void check_proxies(Checkup *checkup)
{
    const WaysOut *ways = &checkup->ways_out;
    bool webhooks_have_own = checkup->settings.destinations.webhook.proxy_url.len;
    const Target targets[] = {
        {"DESTINATIONS_PROXY_URL", ways->tenants.broker_proxies},
        {"DESTINATIONS_WEBHOOK_PROXY_URL",
         webhooks_have_own ? proxy_usual(ways->tenants.webhook_proxies, true) : (ProxyChain){0}},
        {"PUBLISH_PROXY_URL", ways->queue.broker_proxies},
        {"HTTP_PROXY", proxy_usual(ways->tenants.service_proxies, false)},
        {"HTTPS_PROXY", proxy_usual(ways->tenants.service_proxies, true)},
    };
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (targets[i].chain.count)
            probe_run(checkup, "proxy", &ways->sink, probe_chain, &targets[i]);
}
