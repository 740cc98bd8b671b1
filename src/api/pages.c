#include "api/pages.h"

#include "api/assets.h"
#include "api/page_config.h"
#include "api/reply.h"
#include "base/encoding.h"
#include "net/url.h"

/* No inline script or style, no HTML made from strings, and no request to another origin. */
#define POLICY                                                                      \
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; " \
    "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; "     \
    "img-src 'self' data:"

/* A page's address can hold a token, so it is neither cached nor passed on. */
#define PAGE_HEADERS                      \
    "Cache-Control: no-store\r\n"         \
    "Referrer-Policy: no-referrer\r\n"    \
    "X-Content-Type-Options: nosniff\r\n" \
    "X-Robots-Tag: noindex\r\n"

#define ASSET_HEADERS                                        \
    "Cache-Control: public, max-age=31536000, immutable\r\n" \
    "Vary: Accept-Encoding\r\n"                              \
    "X-Content-Type-Options: nosniff\r\n"

#define HTML                                                                     \
    "<!doctype html>\n"                                                          \
    "<html lang=\"en\" data-config=\"%s\">\n"                                    \
    "<meta charset=\"utf-8\">\n"                                                 \
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n" \
    "<title>%s</title>\n"                                                        \
    "<link rel=\"icon\" href=\"data:,\">\n"                                      \
    "<link rel=\"stylesheet\" href=\"%s\">\n"                                    \
    "<script type=\"module\" blocking=\"render\" src=\"%s\"></script>\n"         \
    "<body><noscript>This page needs JavaScript.</noscript>\n"

struct Pages {
    Arena arena;
    Str prefix;
    HttpReply replies[PAGE_COUNT];
};

static Str file_of(Arena *arena, const Asset *asset)
{
    Str extension = asset->name;
    Str stem = str_cut(&extension, '.');
    return ARENA_CONCAT(arena, stem, STR("-"), asset->hash, STR("."), extension);
}

/* Fit for an attribute or a policy, whatever the operator typed. */
static Str quote_path(Arena *arena, Str path)
{
    return percent_encode_except(arena, path, "/%");
}

static const char *link_to(Pages *pages, const char *app, const char *extension)
{
    Arena *arena = &pages->arena;
    Str name = arena_printf(arena, "%s.%s", app, extension);
    const Asset *asset = assets;
    while (!str_eq(asset->name, name)) {
        asset++;
        assert(asset < assets + asset_count);
    }
    return ARENA_CONCAT(arena, pages->prefix, STR("/assets/"), file_of(arena, asset)).ptr;
}

static Str origin_of(Arena *arena, Str url)
{
    UrlParts parts = url_split(url);
    return ARENA_CONCAT(arena, parts.prefix, percent_encode_except(arena, parts.server, ":*[]"));
}

static Str path_of(Arena *arena, Str url)
{
    Str resource = url_split(url).resource;
    return quote_path(arena, str_cut(&resource, '?'));
}

/* Allows that one file. It is empty for an image on this origin, or in a data: URL. */
static Str image_source(Arena *arena, Str url)
{
    Str origin = origin_of(arena, url);
    return origin.len ? ARENA_CONCAT(arena, STR(" "), origin, path_of(arena, url)) : origin;
}

/* The site that the portal leads back to is the operator's, and so may frame it. */
static Str frame_ancestors(Arena *arena, const PortalSettings *portal)
{
    StrList sites = portal->frame_ancestors;
    if (!sites.count)
        sites = (StrList){&portal->referer_url, 1};
    Str list = STR("'self'");
    for (size_t i = 0; i < sites.count; i++)
        list = ARENA_CONCAT(arena, list, STR(" "), origin_of(arena, sites.items[i]));
    return str_trim(list);
}

static Str portal_policy(Arena *arena, const PortalSettings *portal)
{
    return ARENA_CONCAT(arena, STR(POLICY), image_source(arena, portal->logo),
                        image_source(arena, portal->logo_dark),
                        image_source(arena, portal->favicon_url), STR("; frame-ancestors "),
                        frame_ancestors(arena, portal));
}

static HttpReply make_page(Pages *pages, const char *app, const char *title, Str config, Str policy)
{
    Arena *arena = &pages->arena;
    return (HttpReply){
        .status = 200,
        .content_type = "text/html; charset=utf-8",
        .headers =
            ARENA_CONCAT(arena, STR(PAGE_HEADERS "Content-Security-Policy: "), policy, STR("\r\n")),
        .body = arena_printf(arena, HTML, percent_encode(arena, config).ptr, title,
                             link_to(pages, app, "css"), link_to(pages, app, "js")),
    };
}

Pages *pages_new(const Settings *settings)
{
    Pages *pages = NEW(Pages);
    Arena *arena = &pages->arena;
    pages->prefix = path_of(arena, settings->portal_public_url);
    while (str_ends_with(pages->prefix, STR("/")))
        pages->prefix.len--;

    Str config = page_config(arena, settings, pages->prefix);
    pages->replies[PAGE_PORTAL] =
        make_page(pages, "portal", "Destinations", config, portal_policy(arena, &settings->portal));
    pages->replies[PAGE_CONSOLE] =
        make_page(pages, "console", "Postern", config, STR(POLICY "; frame-ancestors 'none'"));
    return pages;
}

void pages_free(Pages *pages)
{
    arena_release(&pages->arena);
    free(pages);
}

Str pages_prefix(const Pages *pages)
{
    return pages->prefix;
}

HttpReply pages_reply(const Pages *pages, PageKind kind)
{
    return pages->replies[kind];
}

static bool accepts_gzip(const HttpRequest *request)
{
    for (Str list = http_request_header(request, "Accept-Encoding"); list.len;) {
        Str weight = str_cut(&list, ',');
        if (str_eq_fold(str_trim(str_cut(&weight, ';')), STR("gzip")))
            return !weight.len || strpbrk(arena_copy(request->arena, weight).ptr, "123456789");
    }
    return false;
}

static HttpReply reply_with(const HttpRequest *request, const Asset *asset)
{
    bool is_gzipped = accepts_gzip(request);
    bool is_known = str_contains(http_request_header(request, "If-None-Match"), asset->hash);
    return (HttpReply){
        .status = is_known ? 304 : 200,
        .content_type = str_ends_with(asset->name, STR(".css")) ? "text/css; charset=utf-8"
                                                                : "text/javascript; charset=utf-8",
        .headers =
            ARENA_CONCAT(request->arena, STR(ASSET_HEADERS "ETag: W/\""), asset->hash,
                         is_gzipped ? STR("\"\r\nContent-Encoding: gzip\r\n") : STR("\"\r\n")),
        .body = is_gzipped ? asset->gzipped : asset->bytes,
    };
}

HttpReply pages_reply_asset(const HttpRequest *request, Str file)
{
    for (const Asset *asset = assets; asset < assets + asset_count; asset++)
        if (str_eq(file, file_of(request->arena, asset)))
            return reply_with(request, asset);
    return reply_problem(request->arena, 404, "not found", (Str){0});
}
