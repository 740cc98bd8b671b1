#include "brokers/google/failure.h"

#include "brokers/google/service_account.h"

#define MAX_QUOTED_BYTES 300
#define ADVICE_WHEN_BUSY "it is down or overloaded"

bool google_failure_is_passing(const GoogleFailure *failure)
{
    return failure->kind == GOOGLE_UNREACHED || failure->kind == GOOGLE_THROTTLED ||
           failure->kind == GOOGLE_DOWN || failure->kind == GOOGLE_EXPIRED;
}

Micros google_timeout(Micros time_left)
{
    return MAX(roundup(time_left, MILLIS(1)), MILLIS(1));
}

Json *google_reply(const HttpCall *call)
{
    Json *reply;
    Error err = {0};
    bool is_json = json_parse(call->arena, call->response.body, &reply, &err);
    return is_json && yyjson_is_obj(reply) ? reply : NULL;
}

static bool is_busy(int status)
{
    return status == 429 || status >= 500;
}

static GoogleFailureKind kind_of(int status)
{
    if (!is_busy(status))
        return GOOGLE_REFUSED;
    return status == 429 ? GOOGLE_THROTTLED : GOOGLE_DOWN;
}

static GoogleFailure unreached(const HttpCall *call, const char *peer)
{
    return (GoogleFailure){
        .kind = GOOGLE_UNREACHED,
        .outcome = call->response.outcome,
        .cause =
            arena_printf(call->arena, "cannot reach %s: %.*s", peer, STR_ARG(call->response.cause)),
    };
}

static GoogleFailure answered(const HttpCall *call, const char *peer, const char *advice, Str quote)
{
    const HttpResponse *response = &call->response;
    Str cause = arena_printf(call->arena, "%s answered %d: %s", peer, response->status, advice);
    quote.len = str_utf8_prefix((Str){quote.ptr, MIN(quote.len, MAX_QUOTED_BYTES)});
    return (GoogleFailure){
        .kind = kind_of(response->status),
        .cause = quote.len ? ARENA_CONCAT(call->arena, cause, STR(" ("), quote, STR(")")) : cause,
        .retry_after = response->retry_after,
    };
}

static const char *token_advice(int status)
{
    if (status == 400 || status == 401 || status == 403)
        return "it did not accept the service account's key; check that the key and the account "
               "still exist and are enabled";
    return is_busy(status) ? ADVICE_WHEN_BUSY
                           : "it gave no access token; check the key's token_uri";
}

GoogleFailure google_failure_of_token_url(const HttpCall *call)
{
    const char *peer = "the token URL";
    if (call->response.outcome != HTTP_ANSWERED)
        return unreached(call, peer);
    /* A key can name any URL, and its owner must not get to read what that one says. */
    bool is_googles = str_eq(call->url, STR(GOOGLE_TOKEN_URL));
    Json *description = is_googles ? json_field(google_reply(call), "error_description") : NULL;
    return answered(call, peer, token_advice(call->response.status), json_str(description));
}

GoogleFailure google_failure_of_metadata_server(const HttpCall *call)
{
    if (call->response.outcome != HTTP_ANSWERED)
        return unreached(call, "Google's metadata server, which is asked when no key is set");
    const char *advice = is_busy(call->response.status)
                             ? ADVICE_WHEN_BUSY
                             : "attach a service account to this machine or pod, or set a key";
    return answered(call, "Google's metadata server", advice, (Str){0});
}

static const char *pubsub_advice(Arena *arena, int status, Str resource, const char *role)
{
    switch (status) {
    case 400:
        return "it refused the request";
    case 401:
        return "it did not accept the service account's token";
    case 403:
        return arena_printf(arena,
                            "enable the Pub/Sub API, and give the service account %s on %.*s", role,
                            STR_ARG(resource))
            .ptr;
    case 404:
        return arena_printf(arena, "%.*s does not exist; create it, or correct its name",
                            STR_ARG(resource))
            .ptr;
    case 413:
        return "the message is too large for it";
    case 429:
        return "a quota of the project is used up";
    default:
        return is_busy(status) ? ADVICE_WHEN_BUSY : "the answer is not one that Pub/Sub gives";
    }
}

GoogleFailure google_failure_of_pubsub(const HttpCall *call, Str resource, const char *role)
{
    if (call->response.outcome != HTTP_ANSWERED)
        return unreached(call, "Pub/Sub");
    int status = call->response.status;
    Json *error = json_field(google_reply(call), "error");
    Str code = json_str(json_field(error, "status"));
    const char *advice = pubsub_advice(call->arena, status, resource, role);
    GoogleFailure failure =
        answered(call, "Pub/Sub", advice, json_str(json_field(error, "message")));
    if (status == 413 || str_eq(code, STR("INVALID_ARGUMENT")))
        failure.kind = GOOGLE_INVALID;
    else if (str_eq(code, STR("DEADLINE_EXCEEDED")))
        failure.kind = GOOGLE_EXPIRED;
    return failure;
}
