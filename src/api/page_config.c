#include "api/page_config.h"

#include "base/json_writer.h"
#include "destinations/webhook/scheme.h"

static void add_signature(JsonOut out, const HeaderGroup *group)
{
    static const char *const secret_encodings[] = {
        [SECRET_RAW] = "raw", [SECRET_BASE64] = "base64", [SECRET_HEX] = "hex"};
    const SignatureSettings *how = &group->signer.settings;
    json_add_str(out, "header", group->signature_name);
    json_add_str(out, "contentTemplate", how->content_template);
    json_add_str(out, "headerTemplate", how->header_template);
    json_add_text(out, "hash", how->algorithm == HMAC_SHA1 ? "sha1" : "sha256");
    json_add_text(out, "encoding", how->encoding == SIGNATURE_HEX ? "hex" : "base64");
    json_add_text(out, "secretEncoding", secret_encodings[how->secret_encoding]);
    json_add_str(out, "secretPrefix", how->secret_prefix);
}

/* For the portal to show code that verifies what this server really sends. */
static void add_signing(JsonOut out, const DestinationSettings *settings)
{
    const WebhookScheme *scheme;
    Error err;
    if (!webhook_scheme_new(out.arena, settings, &scheme, &err))
        return; /* Only on a node that serves no pages: any other has refused to start. */
    if (settings->webhook.mode == WEBHOOK_STANDARD) {
        json_add_str(out, "standardPrefix", scheme->prefix);
        return;
    }
    if (scheme->groups[GROUP_STANDARD].signature_name.len)
        json_add_text(out, "standardPrefix", "webhook-");
    if (scheme->groups[GROUP_PRIMARY].signature_name.len)
        add_signature(json_add_object(out, "own"), &scheme->groups[GROUP_PRIMARY]);
}

static void add_portal(JsonOut out, const PortalSettings *portal)
{
    static const char *const themes[] = {
        [THEME_ANY] = "", [THEME_LIGHT] = "light", [THEME_DARK] = "dark"};
    json_add_str(out, "organization", portal->organization_name);
    json_add_str(out, "refererUrl", portal->referer_url);
    json_add_str(out, "refreshUrl", portal->refresh_url);
    json_add_str(out, "faviconUrl", portal->favicon_url);
    json_add_str(out, "logo", portal->logo);
    json_add_str(out, "logoDark", portal->logo_dark);
    json_add_str(out, "brandColor", portal->brand_color);
    json_add_text(out, "forcedTheme", themes[portal->force_theme]);
    json_add_bool(out, "showsCredit", !portal->disable_branding);
    json_add_bool(out, "offersFilter", portal->enable_filter);
    json_add_bool(out, "offersHeaders", portal->enable_custom_headers);
}

Str page_config(Arena *arena, const Settings *settings, Str prefix)
{
    JsonOut out = json_new_object(arena);
    json_add_str(out, "prefix", prefix);
    json_add_bool(out, "allowsWildcards", settings->topics_allow_wildcards);
    add_portal(json_add_object(out, "portal"), &settings->portal);
    add_signing(json_add_object(out, "signing"), &settings->destinations);
    return json_write(out);
}
