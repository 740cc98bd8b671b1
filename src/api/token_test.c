#include "api/token.h"

#include "base/encoding.h"
#include "base/testing.h"

#define NOW SECONDS(1000)
#define HS256 "{\"alg\":\"HS256\"}"
#define CLAIMS(more) "{\"iss\":\"outpost\",\"sub\":\"acme\"" more "}"

static const Settings settings = {.api_jwt_secret = STR_INIT("s"), .deployment_id = STR_INIT("eu")};

static Str sign(const char *secret, const char *header, const char *claims)
{
    Str text = ARENA_CONCAT(arena, base64url_encode(arena, str_from(header)), STR("."),
                            base64url_encode(arena, str_from(claims)));
    Str mac = hmac(arena, HMAC_SHA256, str_from(secret), &text, 1);
    return ARENA_CONCAT(arena, text, STR("."), base64url_encode(arena, mac));
}

static bool accepted(Str token)
{
    Str tenant_id;
    return token_verify(arena, &settings, token, NOW, &tenant_id);
}

TEST(a_token_names_its_tenant_for_a_day)
{
    Error err = {0};
    Str token, tenant_id;
    CHECK(token_issue(arena, &settings, STR("a\"/é"), NOW, &token, &err));
    CHECK(token_verify(arena, &settings, token, NOW + HOURS(24) - 1, &tenant_id));
    CHECK_STR(tenant_id, "a\"/é");
    CHECK(!token_verify(arena, &settings, token, NOW + HOURS(24), &tenant_id));
}

TEST(a_token_has_the_claims_that_outpost_gives_one)
{
    Error err = {0};
    Str token;
    CHECK(token_issue(arena, &settings, STR("acme"), NOW, &token, &err));
    CHECK_STR(token, sign("s", "{\"alg\":\"HS256\",\"typ\":\"JWT\"}",
                          CLAIMS(",\"iat\":1000,\"exp\":87400,\"deployment_id\":\"eu\""))
                         .ptr);
}

TEST(the_signature_must_be_ours)
{
    Str token = sign("s", HS256, CLAIMS(",\"exp\":2000"));
    CHECK(accepted(token));
    for (size_t length = 0; length < token.len; length++)
        CHECK(!accepted((Str){token.ptr, length}));
    CHECK(!accepted(ARENA_CONCAT(arena, token, STR(".x"))));
    CHECK(!accepted(sign("other", HS256, CLAIMS(",\"exp\":2000"))));
    CHECK(!accepted(sign("s", "{\"alg\":\"none\"}", CLAIMS(",\"exp\":2000"))));
}

TEST(every_claim_is_checked)
{
    CHECK(accepted(sign("s", HS256, CLAIMS(",\"exp\":1000.5,\"nbf\":1000"))));
    const char *refused[] = {
        CLAIMS(""),
        CLAIMS(",\"exp\":\"2000\""),
        CLAIMS(",\"exp\":2000,\"nbf\":1001"),
        CLAIMS(",\"exp\":2000,\"deployment_id\":\"us\""),
        "{\"iss\":\"other\",\"sub\":\"acme\",\"exp\":2000}",
        "{\"iss\":\"outpost\",\"sub\":\"\",\"exp\":2000}",
        "{\"iss\":\"outpost\",\"sub\":\"acme\\u0000x\",\"exp\":2000}",
        "[]",
        "{",
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        CHECK(!accepted(sign("s", HS256, refused[i])));
}

TEST(without_a_secret_there_are_no_tokens)
{
    const Settings no_secret = {0};
    Error err = {0};
    Str token, tenant_id;
    CHECK(!token_issue(arena, &no_secret, STR("acme"), NOW, &token, &err));
    CHECK_EQ(err.kind, ERR_UNSUPPORTED);
    token = sign("", HS256, CLAIMS(",\"exp\":2000"));
    CHECK(!token_verify(arena, &no_secret, token, NOW, &tenant_id));
}
