#include "api/admission.h"

#include "api/pages.h"
#include "api/routes.h"
#include "api/token.h"

/* The credential is not empty, so it cannot match a key that is unset. */
static bool is_api_key(const Settings *settings, Str credential)
{
    return secret_eq(credential, settings->api_key) ||
           secret_eq(credential, settings->api_key_previous);
}

static bool is_operator(const Call *call, Str bearer)
{
    const Settings *settings = call->services->settings;
    /* The public port does not even compare the key, so it cannot be guessed at from there. */
    if (call->port == PORT_PUBLIC)
        return false;
    /* Even on an open server the portal acts as its tenant, or it could not lift its own pause. */
    if (settings->api_auth == AUTH_NONE)
        return !token_is_signed(call->arena, settings, bearer);
    return bearer.len && is_api_key(settings, bearer);
}

static bool authenticate(Call *call, Str authorization, Error *err)
{
    Str bearer = str_drop_prefix(&authorization, STR("Bearer ")) ? authorization : STR("");
    call->by_admin = is_operator(call, bearer);
    return call->by_admin ||
           token_verify(call->arena, call->services->settings, bearer, clock_wall(),
                        &call->tenant_id) ||
           fail(err, ERR_UNAUTHORIZED, "unauthorized");
}

static bool authorize(Call *call, Error *err)
{
    Str named = path_param(&call->path, "tenant_id");
    if (call->by_admin) {
        call->tenant_id = named;
        return true;
    }
    if (call->route->access == ACCESS_ADMIN || (named.len && !str_eq(named, call->tenant_id)))
        return fail(err, ERR_FORBIDDEN, "forbidden");
    return true;
}

static bool serves_api(const Call *call)
{
    ServiceRole role = call->services->settings->service;
    return role != SERVICE_DELIVERY && role != SERVICE_LOG;
}

/* Some proxies remove the path of PORTAL_PUBLIC_URL, and others pass it on. */
static const ApiRoute *find_route(Call *call, Str path)
{
    Str method = call->request->method;
    const ApiRoute *route = route_find(method, path, &call->path);
    if (route || !serves_api(call))
        return route;
    Str rest = path;
    if (str_drop_prefix(&rest, pages_prefix(call->services->pages)) &&
        (rest.len == 0 || rest.ptr[0] == '/'))
        path = rest;
    route = route_find(method, path, &call->path);
    return route ? route : route_find_page(method, path, &call->path);
}

bool admit_call(Call *call, Str authorization, Error *err)
{
    Str query = call->request->target;
    Str path = str_cut(&query, '?');
    call->route = find_route(call, path);
    if (call->route && !route_is_on_port(call->route, call->port))
        call->route = NULL;
    if (call->route && (call->route->access == ACCESS_PUBLIC || call->port == PORT_METRICS))
        return true;
    bool is_scrape = call->route && call->route->is_for_scrapers;
    if (!serves_api(call) && !is_scrape)
        return fail(err, ERR_NOT_FOUND,
                    "not found: this node's SERVICE serves only health checks and metrics");
    if (!call->route)
        return fail(err, ERR_NOT_FOUND, "not found");
    return authenticate(call, authorization, err) && path_decode(call->arena, &call->path, err) &&
           authorize(call, err) && query_parse(call->arena, query, &call->query, err);
}
