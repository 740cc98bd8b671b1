#include "cli/api_client.h"

#include "cli/listeners.h"
#include "config/secrets.h"
#include "net/client/blocking_http.h"
#include "net/tls_identity.h"

#define TIMEOUT SECONDS(60)
#define MAX_ANSWER_BYTES MIB(1024)

struct ApiClient {
    Arena arena;
    Str url;
    StrPair authorization;
    BlockingHttp *http;
};

bool api_client_open(const Settings *settings, Str url, ApiClient **out, Error *err)
{
    ApiClient *client = *out = NEW(ApiClient);
    Arena *arena = &client->arena;
    client->url = url;
    client->authorization =
        (StrPair){STR("Authorization"), ARENA_CONCAT(arena, STR("Bearer "), settings->api_key)};
    HttpClientOptions options = {.user_agent = settings->http_user_agent, .max_connections = 1};
    if (!address_guard_new(arena, false, (StrList){0}, &options.guard, err) ||
        !proxy_rules_new(arena, (Str){0}, &options.proxies, err))
        return false;
    /* Here the server is reached by an address that its certificate need not name. */
    Certificate own;
    if (settings->api_tls_cert_file.len &&
        certificate_read(arena, settings->api_tls_cert_file.ptr, &own, &(Error){0}))
        options.known_certificate = own.fingerprint;
    client->http = blocking_http_new(options);
    return true;
}

bool api_client_open_own(const Arguments *arguments, Settings *settings, ApiClient **out,
                         Error *err)
{
    if (!settings_load(settings, settings_flags(arguments), err))
        return false;
    bool needs_stored_key = settings->api_auth == AUTH_KEY && !settings->api_key.len;
    if (needs_stored_key && (!secrets_read_saved(settings, err) || !settings->api_key.len))
        return fail(err, ERR_INVALID,
                    "there is no API key: set API_KEY, or the DATA_DIR that the server uses");
    Str url = str_from(flag_value(arguments, "url"));
    url.len -= str_ends_with(url, STR("/"));
    if (!url.ptr)
        url = listeners_local_url(&settings->arena, listeners_plan(settings, PORT_MAIN));
    return api_client_open(settings, url, out, err);
}

void api_client_close(ApiClient *client)
{
    if (!client)
        return;
    blocking_http_free(client->http);
    arena_release(&client->arena);
    free(client);
}

static bool fail_as_answered(int status, Json *problem, Error *err)
{
    bool is_general = status == 401 || status == 403 || status >= 500;
    Str message = json_str(json_field(problem, "message"));
    Str detail = json_str(yyjson_arr_get_first(json_field(problem, "data")));
    return fail(err, is_general ? ERR_UNAVAILABLE : ERR_INVALID, "%.*s%s%.*s (%d)",
                STR_ARG(message), detail.len ? ": " : "", STR_ARG(detail), status);
}

bool api_client_call(ApiClient *client, Arena *arena, const char *method, Str path, Str body,
                     Json **answer, Error *err)
{
    HttpResponse response = blocking_http_send(
        client->http, (HttpCall){.arena = arena,
                                 .method = method,
                                 .url = ARENA_CONCAT(arena, client->url, STR("/api/v1"), path),
                                 .headers = &client->authorization,
                                 .header_count = 1,
                                 .body = body,
                                 .timeout = TIMEOUT,
                                 .max_response_bytes = MAX_ANSWER_BYTES});
    if (response.outcome != HTTP_ANSWERED)
        return fail(err, ERR_UNAVAILABLE, "cannot reach the server at %.*s: %.*s",
                    STR_ARG(client->url), STR_ARG(response.cause));
    Json *json;
    if (!json_parse(arena, response.body, &json, err)) {
        *err = (Error){0};
        return fail(err, ERR_UNAVAILABLE, "%.*s answered %d, and not as Postern would",
                    STR_ARG(client->url), response.status);
    }
    if (answer)
        *answer = json;
    return response.status / 100 == 2 || fail_as_answered(response.status, json, err);
}
