/* outbound.h: one loop's ways out: to webhooks, to vendors' HTTP APIs, and to brokers.
 * Threads: an Outbound is made, used and freed on its loop's thread. */
#pragma once

#include "net/client/dial.h"

/* Tenants' addresses have one set of these, and the operator's own another, whose guard is off. */
typedef struct {
    const AddressGuard *guard;
    const ProxyRules *webhook_proxies, *service_proxies;
    ProxyChain broker_proxies; /* For RabbitMQ and Kafka. */
    Str user_agent;
} OutboundRules;

typedef struct {
    Loop *loop;
    const OutboundRules *rules;
    HttpClient *webhooks, *services;
    Dialer dialer; /* For any other protocol. */
} Outbound;

Outbound *outbound_new(Loop *loop, const OutboundRules *rules, size_t max_connections);
/* Frees the HTTP clients, so that no call in progress will resume. The dialer stays. */
void outbound_drop_calls(Outbound *outbound);
void outbound_free(Outbound *outbound); /* NULL is fine. */
