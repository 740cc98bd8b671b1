/* A token's header, and on the next line its claims. They are signed here, as nothing else is
 * ever parsed. */
#include "target.h"

#include "api/token.h"
#include "base/encoding.h"
#include "base/json.h"

#define NOW_SECONDS 1000

FUZZ_SEEDS(STR_INIT("{\"alg\":\"HS256\"}\n{\"iss\":\"outpost\",\"sub\":\"t\",\"exp\":1001}"),
           STR_INIT("{\"typ\":\"JWT\",\"alg\":\"HS256\"}\n{\"iss\":\"outpost\",\"sub\":\"\\u00e9\","
                    "\"exp\":2e3,\"nbf\":999.5,\"deployment_id\":\"blue\"}"));

static const Settings settings = {.api_jwt_secret = STR_INIT("secret"),
                                  .deployment_id = STR_INIT("blue")};

static Str sign(Arena *arena, Str secret, Str header, Str claims)
{
    Str text = ARENA_CONCAT(arena, base64url_encode(arena, header), STR("."),
                            base64url_encode(arena, claims));
    Str mac = hmac(arena, HMAC_SHA256, secret, &text, 1);
    return ARENA_CONCAT(arena, text, STR("."), base64url_encode(arena, mac));
}

static bool verifies(Arena *arena, Str token, Str *tenant_id)
{
    return token_verify(arena, &settings, token, SECONDS(NOW_SECONDS), tenant_id);
}

bool fuzz_target(Arena *arena, Str input)
{
    Str claims = input, header = str_cut(&claims, '\n'), tenant_id, other;
    Str token = sign(arena, settings.api_jwt_secret, header, claims);
    HOLDS(!verifies(arena, input, &other));
    if (!verifies(arena, token, &tenant_id))
        return false;

    Json *said = json_parse_own(arena, claims);
    HOLDS(str_eq(tenant_id, json_str(yyjson_obj_get(said, "sub"))));
    HOLDS(tenant_id.len && is_text(tenant_id));
    HOLDS(json_number(yyjson_obj_get(said, "exp")) > NOW_SECONDS);
    HOLDS(!verifies(arena, sign(arena, STR("guess"), header, claims), &other));
    HOLDS(!verifies(arena, ARENA_CONCAT(arena, token, STR(".")), &other));

    Error err = {0};
    HOLDS(token_issue(arena, &settings, tenant_id, SECONDS(NOW_SECONDS), &token, &err));
    HOLDS(verifies(arena, token, &other) && str_eq(other, tenant_id));
    return true;
}
