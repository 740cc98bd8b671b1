#include "api/token.h"

#include "base/encoding.h"
#include "base/json.h"
#include "base/json_writer.h"

#define TOKEN_LIFETIME HOURS(24)
#define ISSUER "outpost" /* So that tokens outlive a move from Outpost, or back. */

static Str signature_of(Arena *arena, Str secret, Str header, Str claims)
{
    Str parts[] = {header, STR("."), claims};
    Str mac = hmac(arena, HMAC_SHA256, secret, parts, COUNT_OF(parts));
    return base64url_encode(arena, mac);
}

bool token_issue(Arena *arena, const Settings *settings, Str tenant_id, Micros now, Str *token,
                 Error *err)
{
    if (settings->api_jwt_secret.len == 0)
        return fail(err, ERR_UNSUPPORTED, "tenant tokens need API_JWT_SECRET to be set");

    JsonOut json = json_new_object(arena);
    json_add_text(json, "iss", ISSUER);
    json_add_str(json, "sub", tenant_id);
    json_add_int(json, "iat", now / SECONDS(1));
    json_add_int(json, "exp", (now + TOKEN_LIFETIME) / SECONDS(1));
    if (settings->deployment_id.len)
        json_add_str(json, "deployment_id", settings->deployment_id);

    Str header = base64url_encode(arena, STR("{\"alg\":\"HS256\",\"typ\":\"JWT\"}"));
    Str claims = base64url_encode(arena, json_write(json));
    Str signature = signature_of(arena, settings->api_jwt_secret, header, claims);
    *token = ARENA_CONCAT(arena, header, STR("."), claims, STR("."), signature);
    return true;
}

/* NULL if it is malformed, which has no members. */
static Json *decode_part(Arena *arena, Str part)
{
    Str text;
    Json *json;
    Error ignored;
    bool ok = base64url_decode(arena, part, &text) && json_parse(arena, text, &json, &ignored);
    return ok ? json : NULL;
}

static bool member_is(Json *object, const char *name, Str expected)
{
    Json *value = yyjson_obj_get(object, name);
    return yyjson_is_str(value) && str_eq(json_str(value), expected);
}

static bool is_current(Json *claims, Micros now)
{
    double seconds = (double)now / SECONDS(1);
    Json *expiry = yyjson_obj_get(claims, "exp");
    Json *start = yyjson_obj_get(claims, "nbf");
    return json_is_number(expiry) && seconds < json_number(expiry) &&
           (!start || (json_is_number(start) && seconds >= json_number(start)));
}

static bool is_signed_with(Arena *arena, Str secret, Str header, Str claims, Str signature)
{
    return secret.len && secret_eq(signature, signature_of(arena, secret, header, claims));
}

bool token_is_signed(Arena *arena, const Settings *settings, Str token)
{
    Str header = str_cut(&token, '.');
    Str payload = str_cut(&token, '.');
    return token.len &&
           (is_signed_with(arena, settings->api_jwt_secret, header, payload, token) ||
            is_signed_with(arena, settings->api_jwt_secret_previous, header, payload, token));
}

bool token_verify(Arena *arena, const Settings *settings, Str token, Micros now, Str *tenant_id)
{
    /* The signature comes first, so that nothing a stranger wrote is ever parsed. */
    if (!token_is_signed(arena, settings, token))
        return false;

    Str header = str_cut(&token, '.');
    Json *claims = decode_part(arena, str_cut(&token, '.'));
    bool is_ours = !yyjson_obj_get(claims, "deployment_id") ||
                   member_is(claims, "deployment_id", settings->deployment_id);
    *tenant_id = json_str(yyjson_obj_get(claims, "sub"));
    return member_is(decode_part(arena, header), "alg", STR("HS256")) &&
           member_is(claims, "iss", STR(ISSUER)) && is_current(claims, now) && is_ours &&
           tenant_id->len > 0 && !str_contains(*tenant_id, STR("\0"));
}
