#include "api/admission.h"

#include "api/handlers.h"
#include "api/pages.h"
#include "api/routes.h"
#include "api/token.h"
#include "base/testing.h"

#define KEY "Bearer key"

static const Settings keyed = {.api_key = STR_INIT("key"), .api_jwt_secret = STR_INIT("secret")};
static Call call; /* The latest. */

static ErrorKind admit_under(const Settings *settings, const char *line, const char *authorization)
{
    static ApiServices services;
    static HttpRequest request;
    services.settings = settings;
    services.pages = pages_new(settings);
    request.target = str_from(line);
    request.method = str_cut(&request.target, ' ');
    call = (Call){.services = &services, .request = &request, .arena = arena};
    Error err = {0};
    bool is_admitted = admit_call(&call, str_from(authorization), &err);
    pages_free(services.pages);
    return is_admitted ? ERR_NONE : err.kind;
}

static ErrorKind admit(const char *line, const char *authorization)
{
    return admit_under(&keyed, line, authorization);
}

static const char *token_of(const char *tenant_id)
{
    Error err = {0};
    Str token;
    CHECK(token_issue(arena, &keyed, str_from(tenant_id), clock_wall(), &token, &err));
    return ARENA_CONCAT(arena, STR("Bearer "), token).ptr;
}

TEST(a_request_finds_its_handler_and_its_parameters)
{
    CHECK_EQ(admit("GET /api/v1/tenants/a%2Fb/destinations/d/attempts/?limit=5", KEY), ERR_NONE);
    CHECK(call.route->run == list_attempts && call.by_admin);
    CHECK_STR(call.tenant_id, "a/b");
    CHECK_STR(path_param(&call.path, "destination_id"), "d");
    CHECK_STR(query_get(call.query, "limit"), "5");

    CHECK_EQ(admit("GET /api/v1/events/e", KEY), ERR_NONE);
    CHECK(call.route->run == get_event && call.tenant_id.len == 0);
}

TEST(an_unknown_path_or_method_is_not_found)
{
    CHECK_EQ(admit("GET /api/v1/nope", NULL), ERR_NOT_FOUND);
    CHECK_EQ(admit("GET /api/v1/publish", KEY), ERR_NOT_FOUND);
    CHECK_EQ(admit("DELETE /api/v1/tenants/acme/destinations/", KEY), ERR_NOT_FOUND);
}

TEST(health_needs_no_credentials)
{
    CHECK_EQ(admit("GET /healthz", NULL), ERR_NONE);
    CHECK_EQ(admit("HEAD /api/v1/livez", "Bearer wrong"), ERR_NONE);
    CHECK(!call.by_admin);
}

TEST(anything_but_the_key_or_a_token_is_unauthorized)
{
    const char *headers[] = {NULL, "", "key", "Bearer ", "Bearer ke", "Bearer key2", "Basic key"};
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        CHECK_EQ(admit("GET /api/v1/topics", headers[i]), ERR_UNAUTHORIZED);
}

TEST(only_an_explicit_setting_opens_the_api)
{
    static const Settings no_key = {.api_auth = AUTH_KEY}, open = {.api_auth = AUTH_NONE};
    CHECK_EQ(admit_under(&no_key, "POST /api/v1/publish", "Bearer "), ERR_UNAUTHORIZED);
    CHECK_EQ(admit_under(&open, "POST /api/v1/publish", NULL), ERR_NONE);
    CHECK(call.by_admin);
}

TEST(a_token_is_confined_to_its_tenant)
{
    const char *token = token_of("a/b");
    CHECK_EQ(admit("GET /api/v1/tenants/a%2Fb/destinations", token), ERR_NONE);
    CHECK_EQ(admit("GET /api/v1/tenants/a/destinations", token), ERR_FORBIDDEN);
    CHECK_EQ(admit("GET /api/v1/events", token), ERR_NONE);
    CHECK(!call.by_admin);
    CHECK_STR(call.tenant_id, "a/b");
}

TEST(a_token_cannot_do_what_is_the_operators_to_do)
{
    const char *lines[] = {"POST /api/v1/publish", "PUT /api/v1/tenants/acme",
                           "DELETE /api/v1/tenants/acme", "GET /api/v1/tenants/acme/token",
                           "HEAD /api/v1/tenants/acme/portal"};
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        CHECK_EQ(admit(lines[i], token_of("acme")), ERR_FORBIDDEN);
}

TEST(a_nul_in_a_parameter_is_a_bad_request)
{
    CHECK_EQ(admit("GET /api/v1/tenants/a%00", KEY), ERR_BAD_REQUEST);
    CHECK_EQ(admit("GET /api/v1/events?topic=%00", KEY), ERR_BAD_REQUEST);
}
