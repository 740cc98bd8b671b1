#include "net/client/outbound.h"

Outbound *outbound_new(Loop *loop, const OutboundRules *rules, size_t max_connections)
{
    HttpClientOptions webhooks = {rules->guard, rules->webhook_proxies, rules->user_agent,
                                  .max_connections = max_connections};
    /* The two keep idle connections apart, and together must not use up the descriptors. */
    HttpClientOptions services = {rules->guard, rules->service_proxies, rules->user_agent,
                                  .max_connections = howmany(max_connections, 8)};
    Outbound *outbound = NEW(Outbound);
    *outbound = (Outbound){
        .loop = loop,
        .rules = rules,
        .webhooks = http_client_new(loop, webhooks),
        .services = http_client_new(loop, services),
        .dialer = dialer_new(loop, rules->guard, rules->user_agent),
    };
    return outbound;
}

void outbound_drop_calls(Outbound *outbound)
{
    http_client_free(outbound->webhooks);
    http_client_free(outbound->services);
    outbound->webhooks = outbound->services = NULL;
}

void outbound_free(Outbound *outbound)
{
    if (!outbound)
        return;
    outbound_drop_calls(outbound);
    dialer_free(&outbound->dialer);
    free(outbound);
}
