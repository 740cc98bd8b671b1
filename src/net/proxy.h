/* proxy.h: which forward proxies, if any, a request goes through. Read-only once made. */
#pragma once

#include "base/error.h"
#include "net/url.h"

typedef struct ProxyRules ProxyRules;

typedef struct {
    Url url;
    Str authorization; /* The value of Proxy-Authorization, or the zero Str. */
} Proxy;

/* Nearest first. With none, the connection is direct. */
typedef struct {
    const Proxy *hops;
    size_t count;
} ProxyChain;

/* From URLs between white space. The chain lives in the arena. */
MUST_USE bool proxy_chain_parse(Arena *arena, Str text, ProxyChain *chain, Error *err);

/* `urls`, separated by white space, apply to every request. When there are none, HTTP_PROXY,
 * HTTPS_PROXY and NO_PROXY apply. The rules live in the arena. */
MUST_USE bool proxy_rules_new(Arena *arena, Str urls, const ProxyRules **out, Error *err);
/* For an endpoint of this machine's own, whose answers no proxy may see. */
extern const ProxyRules proxy_never;

ProxyChain proxy_for(const ProxyRules *rules, const Url *target);
/* For a host that is not exempt. */
ProxyChain proxy_usual(const ProxyRules *rules, bool for_https);
