#include "net/url.h"

#include "base/encoding.h"

#include <curl/curl.h>

#define HTTP_PREFIX STR("http://")
#define HTTPS_PREFIX STR("https://")

static bool starts_with_fold(Str text, Str prefix)
{
    return text.len >= prefix.len && str_eq_fold((Str){text.ptr, prefix.len}, prefix);
}

bool url_is_https(Str text)
{
    return starts_with_fold(text, HTTPS_PREFIX);
}

UrlParts url_split(Str text)
{
    Str prefix = url_is_https(text) ? HTTPS_PREFIX : HTTP_PREFIX;
    if (!starts_with_fold(text, prefix) || memchr(text.ptr, '\0', text.len))
        return (UrlParts){0};
    text = str_cut(&(Str){text.ptr, text.len}, '#');
    size_t end = prefix.len;
    while (end < text.len && text.ptr[end] != '/' && text.ptr[end] != '?')
        end++;

    Str after_at = {text.ptr + prefix.len, end - prefix.len};
    Str before_at = str_cut(&after_at, '@');
    return (UrlParts){
        .prefix = {text.ptr, prefix.len},
        .userinfo = after_at.ptr ? before_at : (Str){0},
        .server = after_at.ptr ? after_at : before_at,
        .resource = str_skip(text, end),
    };
}

Str url_server(Str text)
{
    return url_split(text).server;
}

static bool needs_escape(unsigned char byte)
{
    return byte <= ' ' || byte > '~';
}

Str url_request_target(Arena *arena, Str resource)
{
    static const char digits[] = "0123456789ABCDEF";
    size_t escapes = 0;
    for (size_t i = 0; i < resource.len; i++)
        escapes += needs_escape(resource.ptr[i]);
    if (!str_starts_with(resource, STR("/")))
        resource = ARENA_CONCAT(arena, STR("/"), resource);
    if (escapes == 0)
        return resource;

    char *target = arena_zeroed(arena, resource.len + 2 * escapes + 1, 1);
    size_t length = 0;
    for (size_t i = 0; i < resource.len; i++) {
        unsigned char byte = resource.ptr[i];
        if (needs_escape(byte)) {
            target[length++] = '%';
            target[length++] = digits[byte >> 4];
            target[length++] = digits[byte & 0xf];
        } else {
            target[length++] = (char)byte;
        }
    }
    return (Str){target, length};
}

Str percent_decode(Arena *arena, Str text)
{
    char *decoded = arena_alloc(arena, text.len);
    size_t length = 0;
    while (text.len) {
        Str byte;
        bool is_escape =
            text.ptr[0] == '%' && text.len >= 3 && hex_decode(arena, (Str){text.ptr + 1, 2}, &byte);
        decoded[length++] = *(is_escape ? byte.ptr : text.ptr);
        text = str_skip(text, is_escape ? 3 : 1);
    }
    return (Str){decoded, length};
}

Str url_basic_authorization(Arena *arena, Str userinfo)
{
    if (!str_contains(userinfo, STR(":")))
        userinfo = ARENA_CONCAT(arena, userinfo, STR(":"));
    return ARENA_CONCAT(arena, STR("Basic "),
                        base64_encode(arena, percent_decode(arena, userinfo)));
}

/* A relative text is resolved against the URL that the handle holds. */
static bool set_url(Arena *arena, CURLU *handle, Str text)
{
    return curl_url_set(handle, CURLUPART_URL, arena_copy(arena, text).ptr, 0) == CURLUE_OK;
}

/* NULL unless it is an absolute http or https URL. */
static CURLU *open_url(Arena *arena, Str text)
{
    CURLU *handle = must(curl_url());
    if (url_server(text).len && set_url(arena, handle, text))
        return handle;
    curl_url_cleanup(handle);
    return NULL;
}

/* The zero Str when the part is absent. */
static Str get_part(Arena *arena, CURLU *handle, CURLUPart part, unsigned flags)
{
    char *text = NULL;
    Str copy = {0};
    if (curl_url_get(handle, part, &text, flags) == CURLUE_OK)
        copy = arena_copy(arena, str_from(text));
    curl_free(text);
    return copy;
}

bool url_parse(Arena *arena, Str text, Url *url)
{
    CURLU *handle = open_url(arena, text);
    if (!handle)
        return false;
    Str host = get_part(arena, handle, CURLUPART_HOST, CURLU_PUNYCODE);
    Str port_text = get_part(arena, handle, CURLUPART_PORT, CURLU_DEFAULT_PORT);
    curl_url_cleanup(handle);

    int64_t port;
    if (!host.len || !str_to_int(port_text, &port) || port == 0)
        return false;
    Str name = ascii_lower(arena, host);
    Str authority = ARENA_CONCAT(arena, name, STR(":"), decimal_encode(arena, port));
    if (str_drop_prefix(&name, STR("[")))
        name = arena_copy(arena, str_cut(&name, ']'));
    *url = (Url){
        .scheme = url_is_https(text) ? STR("https") : STR("http"),
        .host = name,
        .port = (int)port,
        .authority = authority,
        .has_userinfo = url_split(text).userinfo.ptr != NULL,
    };
    return true;
}

bool url_uses_tls(const Url *url)
{
    return str_eq(url->scheme, STR("https"));
}

Str url_host_header(const Url *url)
{
    Str usual_port = url_uses_tls(url) ? STR(":443") : STR(":80");
    Str host = url->authority;
    if (str_ends_with(host, usual_port))
        host.len -= usual_port.len;
    return host;
}

Str url_resolve(Arena *arena, Str text, Str reference)
{
    CURLU *handle = open_url(arena, text);
    Str url = {0};
    if (handle && set_url(arena, handle, reference))
        url = get_part(arena, handle, CURLUPART_URL, 0);
    curl_url_cleanup(handle);
    return url;
}

Str url_of_server(Arena *arena, bool is_secure, Str host, int port)
{
    if (str_contains(host, STR(":")))
        host = ARENA_CONCAT(arena, STR("["), host, STR("]"));
    return arena_printf(arena, "http%s://%.*s:%d", is_secure ? "s" : "", STR_ARG(host), port);
}
