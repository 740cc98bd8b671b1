/* A URL. The guard goes by url_parse() and the request by url_split(), so they must agree. */
#include "target.h"

#include "net/url.h"

FUZZ_SEEDS(STR_INIT("https://user:p%40ss@Hooks.example:8443/a%20b/é?c=%2F#d"),
           STR_INIT("http://[::ffff:192.0.2.1]:80?x"), STR_INIT("HTTP://0xc0.0.513/../a"));

static bool is_one_word(Str text)
{
    return !str_has_control(text) && !str_contains(text, STR(" ")) &&
           !str_contains(text, STR("\t"));
}

static bool names_server(Arena *arena, Str text, const Url *expected)
{
    Url url;
    return url_parse(arena, text, &url) && str_eq(url.scheme, expected->scheme) &&
           str_eq(url.host, expected->host) && url.port == expected->port;
}

bool fuzz_target(Arena *arena, Str input)
{
    Url url;
    if (!url_parse(arena, input, &url))
        return false;
    HOLDS(url.host.len && url.port >= 1 && url.port <= UINT16_MAX);
    HOLDS(names_server(arena, url_of_server(arena, url_uses_tls(&url), url.host, url.port), &url));

    UrlParts parts = url_split(input);
    HOLDS(names_server(arena, ARENA_CONCAT(arena, parts.prefix, parts.server), &url));
    HOLDS(url.has_userinfo == (parts.userinfo.ptr != NULL));
    HOLDS(is_one_word(url_host_header(&url)));
    HOLDS(is_one_word(url_request_target(arena, parts.resource)));
    return true;
}
