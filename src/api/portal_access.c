/* How an operator lets a tenant in: with a token, or a link to the portal that carries one. */
#include "api/handlers.h"

#include "api/token.h"
#include "net/url.h"

#include <ctype.h>

#define MAX_HOST_BYTES 259 /* A name, a colon and a port. */

static bool issue_token(Call *call, Str *token, Error *err)
{
    return token_issue(call->arena, call->services->settings, call->tenant_id, clock_wall(), token,
                       err);
}

bool get_tenant_token(Call *call, Error *err)
{
    Str token;
    if (!issue_token(call, &token, err))
        return false;
    JsonOut out = json_new_object(call->arena);
    json_add_str(out, "tenant_id", call->tenant_id);
    json_add_str(out, "token", token);
    return call_reply(call, 200, json_write(out));
}

/* A "/", "@" or "?" in it would send the token somewhere else. */
static bool is_plain_host(Str host)
{
    for (size_t i = 0; i < host.len; i++)
        if (!isalnum((unsigned char)host.ptr[i]) &&
            !str_contains(STR(".-_:[]"), (Str){&host.ptr[i], 1}))
            return false;
    return host.len > 0 && host.len <= MAX_HOST_BYTES;
}

/* A port that listens on every address is taken to be on the host that the caller reached. */
static Str public_port_url(Call *call, const Url *reached)
{
    Str host = call->services->settings->public_host;
    bool is_everywhere = str_eq(host, STR("0.0.0.0")) || str_eq(host, STR("::"));
    return url_of_server(call->arena, call->request->is_secure,
                         is_everywhere ? reached->host : host, call->services->public_port);
}

static bool find_portal_url(Call *call, Str *url, Error *err)
{
    *url = call->services->settings->portal_public_url;
    if (url->len)
        return true;

    Str host = http_request_header(call->request, "Host");
    Url reached;
    if (!is_plain_host(host) ||
        !url_parse(call->arena, ARENA_CONCAT(call->arena, STR("http://"), host), &reached))
        return fail(err, ERR_BAD_REQUEST,
                    "the Host header is not a host and port; correct it or set PORTAL_PUBLIC_URL");
    if (call->services->public_port) {
        *url = public_port_url(call, &reached);
        return true;
    }
    /* Each proxy appends to the list, so the first is what the client used. */
    Str schemes = http_request_header(call->request, "X-Forwarded-Proto");
    bool secure =
        call->request->is_secure || str_eq_fold(str_trim(str_cut(&schemes, ',')), STR("https"));
    *url = ARENA_CONCAT(call->arena, secure ? STR("https://") : STR("http://"), host);
    return true;
}

bool get_portal_link(Call *call, Error *err)
{
    Str token, link;
    if (!issue_token(call, &token, err) || !find_portal_url(call, &link, err))
        return false;
    /* A proxy that serves /hooks/ may know nothing of /hooks. */
    bool needs_slash = url_split(link).resource.len && !str_ends_with(link, STR("/"));
    link = ARENA_CONCAT(call->arena, link, needs_slash ? STR("/?token=") : STR("?token="), token);
    Str theme = query_get(call->query, "theme");
    if (str_eq(theme, STR("dark")) || str_eq(theme, STR("light")))
        link = ARENA_CONCAT(call->arena, link, STR("&theme="), theme);

    JsonOut out = json_new_object(call->arena);
    json_add_str(out, "redirect_url", link);
    json_add_str(out, "tenant_id", call->tenant_id);
    return call_reply(call, 200, json_write(out));
}
