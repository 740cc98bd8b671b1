/* url.h: URLs. The host that is checked and the host that is connected to come from one parser. */
#pragma once

#include "base/arena.h"

typedef struct {
    Str scheme;    /* Lower case. */
    Str host;      /* Lower-case ASCII, numeric forms normalised, IPv6 without its brackets. */
    int port;      /* The scheme's own when none is given. */
    Str authority; /* The host, with any brackets, and always the port. */
    bool has_userinfo;
} Url;

/* False unless it is an absolute http or https URL. */
MUST_USE bool url_parse(Arena *arena, Str text, Url *url);
bool url_uses_tls(const Url *url);
Str url_host_header(const Url *url); /* The authority, less the port if that is the scheme's own. */

/* Such as http://[::1]:3333 */
Str url_of_server(Arena *arena, bool is_secure, Str host, int port);

/* Makes the reference absolute. The zero Str unless the text is an http or https URL. */
Str url_resolve(Arena *arena, Str text, Str reference);

/* Pieces of a URL's text, as written. */
typedef struct {
    Str prefix;   /* The scheme and "://". */
    Str userinfo; /* The zero Str if there is no "@". */
    Str server;   /* The host and any port. */
    Str resource; /* The path and query, without the fragment. */
} UrlParts;

/* All zero unless it begins like an http or https URL. Far cheaper than parsing, and validates
 * nothing else. */
UrlParts url_split(Str text);
Str url_server(Str text);
bool url_is_https(Str text);

/* As a request names the resource: from a slash, with spaces and all but ASCII percent-encoded. */
Str url_request_target(Arena *arena, Str resource);
Str percent_decode(Arena *arena, Str text); /* A % that starts no escape stands for itself. */
Str url_basic_authorization(Arena *arena, Str userinfo); /* The value of the header. */
