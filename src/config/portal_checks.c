#include "config/portal_checks.h"

#include <ctype.h>

static bool drop_scheme(Str *url)
{
    return (str_drop_prefix(url, STR("https://")) || str_drop_prefix(url, STR("http://"))) &&
           url->len && url->ptr[0] != '/';
}

static bool check_link(Str url, Error *err)
{
    bool is_path = str_starts_with(url, STR("/")) && !str_starts_with(url, STR("//"));
    if (!url.len || is_path || drop_scheme(&url))
        return true;
    return fail(err, ERR_INVALID, "must start with https://, http:// or one /");
}

static bool check_image(Str url, Error *err)
{
    return str_starts_with(url, STR("data:image/")) || check_link(url, err);
}

bool check_public_url(const Settings *settings, Error *err)
{
    Str url = settings->portal_public_url;
    return !url.len || (drop_scheme(&url) && !strpbrk(url.ptr, " ?#")) ||
           fail(err, ERR_INVALID, "must be a URL like https://hooks.example.com, with no query");
}

bool check_referer_url(const Settings *settings, Error *err)
{
    return check_link(settings->portal.referer_url, err);
}

bool check_refresh_url(const Settings *settings, Error *err)
{
    return check_link(settings->portal.refresh_url, err);
}

bool check_favicon_url(const Settings *settings, Error *err)
{
    return check_image(settings->portal.favicon_url, err);
}

bool check_logo(const Settings *settings, Error *err)
{
    return check_image(settings->portal.logo, err);
}

bool check_logo_dark(const Settings *settings, Error *err)
{
    return check_image(settings->portal.logo_dark, err);
}

/* Only a browser knows every name and function for a colour, so those are left to it. */
bool check_brand_color(const Settings *settings, Error *err)
{
    Str color = settings->portal.brand_color;
    if (!color.len)
        return true;
    bool has_hash = str_drop_prefix(&color, STR("#"));
    bool is_hex = strspn(color.ptr, "0123456789abcdefABCDEF") == color.len;
    bool has_hex_length = color.len == 3 || color.len == 4 || color.len == 6 || color.len == 8;
    if (has_hash ? is_hex && has_hex_length : !is_hex && isalpha((unsigned char)color.ptr[0]))
        return true;
    return fail(err, ERR_INVALID, "must be a CSS colour, such as #6122e7");
}

bool check_frame_ancestors(const Settings *settings, Error *err)
{
    StrList origins = settings->portal.frame_ancestors;
    for (size_t i = 0; i < origins.count; i++) {
        Str rest = origins.items[i];
        bool has_scheme = drop_scheme(&rest);
        Str server = str_cut(&rest, '/');
        if (!has_scheme || rest.len || str_contains(server, STR(" ")))
            return fail(err, ERR_INVALID,
                        "must list origins, such as https://app.example.com, with commas between");
    }
    return true;
}
