#include "net/client/request.h"

#include "base/encoding.h"

#define MAX_OWN_HEADERS 6

const char *request_flaw(const HttpCall *call, const UrlParts *url)
{
    if (!url->server.len)
        return "the URL is not an http or https URL";
    if (str_has_control(call->url))
        return "the URL is not valid";
    for (size_t i = 0; i < call->header_count; i++)
        if (!str_is_token(call->headers[i].key) || str_has_control(call->headers[i].value))
            return "a header holds a character that HTTP does not allow";
    return NULL;
}

/* Connections are shared between tenants, so none of them may decide where a request ends, whom it
 * is for, or what becomes of the connection. */
static bool is_reserved(Str name)
{
    static const Str reserved[] = {
        STR_INIT("connection"),
        STR_INIT("content-length"),
        STR_INIT("expect"),
        STR_INIT("host"),
        STR_INIT("keep-alive"),
        STR_INIT("proxy-authorization"),
        STR_INIT("proxy-connection"),
        STR_INIT("te"),
        STR_INIT("transfer-encoding"),
        STR_INIT("upgrade"),
        STR_INIT("user-agent"),
    };
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        if (name.len == reserved[i].len && str_eq_fold(name, reserved[i]))
            return true;
    return false;
}

static bool call_has_header(const HttpCall *call, Str name)
{
    for (size_t i = 0; i < call->header_count; i++)
        if (str_eq_fold(call->headers[i].key, name))
            return true;
    return false;
}

static void add_header(Request *request, Str name, Str value)
{
    request->headers[request->header_count++] = (StrPair){name, value};
}

static void introduce_client(Request *request, const Proxy *proxy, Str user_agent)
{
    if (proxy && proxy->authorization.len)
        add_header(request, STR("Proxy-Authorization"), proxy->authorization);
    if (user_agent.len)
        add_header(request, STR("User-Agent"), user_agent);
}

static void add_body(Request *request, const HttpCall *call)
{
    if (request_is_head(request) || (call->body.len == 0 && str_eq(request->method, STR("GET"))))
        return;
    request->body = call->body;
    add_header(request, STR("Content-Length"),
               decimal_encode(call->arena, (int64_t)call->body.len));
}

Request request_for_call(const HttpCall *call, const UrlParts *url, const Route *route,
                         Str user_agent)
{
    Arena *arena = call->arena;
    const Proxy *forwarder = route_forwarder(route);
    Request request = {
        .method = str_from(call->method),
        .host = url_host_header(&route->target),
        .target = url_request_target(arena, url->resource),
        .headers = arena_alloc(arena, (call->header_count + MAX_OWN_HEADERS) * sizeof(StrPair)),
    };
    if (forwarder)
        request.target = ARENA_CONCAT(arena, STR("http://"), request.host, request.target);

    if (url->userinfo.len && !call_has_header(call, STR("Authorization")))
        add_header(&request, STR("Authorization"), url_basic_authorization(arena, url->userinfo));
    introduce_client(&request, forwarder, user_agent);
    if (!call_has_header(call, STR("Accept-Encoding")))
        add_header(&request, STR("Accept-Encoding"), STR("gzip"));
    if (call->is_grpc)
        add_header(&request, STR("TE"), STR("trailers"));
    for (size_t i = 0; i < call->header_count; i++)
        if (!is_reserved(call->headers[i].key))
            add_header(&request, call->headers[i].key, str_trim(call->headers[i].value));
    add_body(&request, call);
    return request;
}

Request request_for_tunnel(Arena *arena, const Proxy *proxy, const Url *peer, Str user_agent)
{
    Request request = {
        .method = STR("CONNECT"),
        .host = peer->authority,
        .target = peer->authority,
        .headers = ARENA_ARRAY(arena, StrPair, MAX_OWN_HEADERS),
    };
    introduce_client(&request, proxy, user_agent);
    return request;
}

bool request_is_head(const Request *request)
{
    return str_eq(request->method, STR("HEAD"));
}

static char *put(char *at, Str text)
{
    return mempcpy(at, text.ptr, text.len);
}

Str request_http1_head(Arena *arena, const Request *request)
{
    size_t room = request->method.len + request->target.len + request->host.len +
                  sizeof "  HTTP/1.1\r\nHost: \r\n\r\n";
    for (size_t i = 0; i < request->header_count; i++)
        room += request->headers[i].key.len + request->headers[i].value.len + strlen("\r\n: ");

    char *head = arena_alloc(arena, room);
    char *at = put(head, request->method);
    at = put(at, STR(" "));
    at = put(at, request->target);
    at = put(at, STR(" HTTP/1.1\r\nHost: "));
    at = put(at, request->host);
    for (size_t i = 0; i < request->header_count; i++) {
        at = put(at, STR("\r\n"));
        at = put(at, request->headers[i].key);
        at = put(at, STR(":"));
        if (request->headers[i].value.len) {
            at = put(at, STR(" "));
            at = put(at, request->headers[i].value);
        }
    }
    at = put(at, STR("\r\n\r\n"));
    return (Str){head, at - head};
}
