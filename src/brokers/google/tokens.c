#include "brokers/google/tokens.h"

#include "base/buf.h"
#include "brokers/google/service_account.h"

#define MAX_ANSWER_BYTES KIB(32)
#define LONGEST_FETCH SECONDS(30)
#define LONGEST_LIFE HOURS(1)
/* The metadata server goes on giving out a token until about five minutes are left of it. */
#define REFRESH_MARGIN SECONDS(180)
#define REFRESH_RETRY_DELAY SECONDS(10)
/* Signing takes milliseconds, so a token URL that always fails must not get to ask for it often. */
#define GRANT_REUSE SECONDS(60)

struct Tokens {
    Arena arena;
    const Outbound *outbound;
    Str owner, url;
    ServiceAccount account; /* Zeroed for the metadata server. */
    HttpClient *direct;     /* For the metadata server, or else NULL. */
    Buf grant;
    Micros signed_at; /* Monotonic, like the next two. */

    Buf authorization;
    Micros refresh_at, expires_at;

    bool is_fetching;
    Micros fetch_began;
    Arena fetch_arena;
    HttpCall fetch;
    List waiting; /* Of TokenRequest. */
};

static Tokens *tokens_new(const Outbound *outbound)
{
    Tokens *tokens = NEW(Tokens);
    tokens->outbound = outbound;
    return tokens;
}

bool tokens_from_key(const Outbound *outbound, Str owner, Str key_json, Tokens **out, Error *err)
{
    Tokens *tokens = tokens_new(outbound);
    if (!service_account_read(&tokens->arena, key_json, &tokens->account, err)) {
        tokens_free(tokens);
        return false;
    }
    tokens->owner = owner;
    tokens->url = tokens->account.token_url;
    *out = tokens;
    return true;
}

Tokens *tokens_from_metadata_server(const Outbound *outbound, Str host)
{
    const OutboundRules *rules = outbound->rules;
    Tokens *tokens = tokens_new(outbound);
    tokens->direct = http_client_new(
        outbound->loop,
        (HttpClientOptions){rules->guard, &proxy_never, rules->user_agent, .max_connections = 1});
    tokens->url = ARENA_CONCAT(&tokens->arena, STR("http://"), host,
                               STR("/computeMetadata/v1/instance/service-accounts/default/token"));
    return tokens;
}

void tokens_free(Tokens *tokens)
{
    if (!tokens)
        return;
    LIST_EACH(request, &tokens->waiting, TokenRequest, link)
        timer_stop(&request->timer);
    http_client_free(tokens->direct);
    service_account_free(&tokens->account);
    buf_free(&tokens->grant);
    buf_free(&tokens->authorization);
    arena_release(&tokens->fetch_arena);
    arena_release(&tokens->arena);
    free(tokens);
}

static bool keep_token(Tokens *tokens)
{
    const HttpResponse *response = &tokens->fetch.response;
    if (response->outcome != HTTP_ANSWERED || response->status != 200)
        return false;
    Json *reply = google_reply(&tokens->fetch);
    Str token = json_str(json_field(reply, "access_token"));
    double seconds = json_number(json_field(reply, "expires_in"));
    if (!token.len || str_has_control(token) || seconds < 1)
        return false;

    Micros life = (Micros)MIN(seconds * SECONDS(1), LONGEST_LIFE);
    tokens->expires_at = tokens->fetch_began + life;
    tokens->refresh_at = tokens->expires_at - MIN(REFRESH_MARGIN, life / 2);
    buf_free(&tokens->authorization);
    buf_printf(&tokens->authorization, "Bearer %.*s", STR_ARG(token));
    return true;
}

/* Its kind is GOOGLE_OK if the old token will do for now. */
static GoogleFailure weigh_failed_fetch(Tokens *tokens)
{
    Micros now = clock_monotonic();
    if (now < tokens->expires_at) {
        tokens->refresh_at = MIN(now + REFRESH_RETRY_DELAY, tokens->expires_at);
        return (GoogleFailure){.kind = GOOGLE_OK};
    }
    return tokens->account.key ? google_failure_of_token_url(&tokens->fetch)
                               : google_failure_of_metadata_server(&tokens->fetch);
}

static void on_fetched(Op *op)
{
    Tokens *tokens = CONTAINER_OF(op, Tokens, fetch.op);
    GoogleFailure failure = keep_token(tokens) ? (GoogleFailure){0} : weigh_failed_fetch(tokens);

    /* Those that are called back may start the next fetch. */
    Arena arena = tokens->fetch_arena;
    List waiting = list_take(&tokens->waiting);
    tokens->fetch_arena = (Arena){0};
    tokens->is_fetching = false;
    for (TokenRequest *request; (request = LIST_POP(&waiting, TokenRequest, link));) {
        timer_stop(&request->timer);
        request->done(request, failure.kind == GOOGLE_OK ? NULL : &failure);
    }
    arena_release(&arena);
}

static Str signed_grant(Tokens *tokens, Micros now)
{
    if (!tokens->grant.len || now - tokens->signed_at > GRANT_REUSE) {
        buf_free(&tokens->grant);
        buf_add(&tokens->grant,
                STR("grant_type=urn%3Aietf%3Aparams%3Aoauth%3Agrant-type%3Ajwt-bearer&assertion="));
        buf_add(&tokens->grant,
                service_account_assertion(&tokens->fetch_arena, &tokens->account, clock_wall()));
        tokens->signed_at = now;
    }
    return buf_str(&tokens->grant);
}

static void start_fetch(Tokens *tokens, Micros now, Micros timeout)
{
    static const StrPair form = {STR_INIT("Content-Type"),
                                 STR_INIT("application/x-www-form-urlencoded")};
    static const StrPair flavor = {STR_INIT("Metadata-Flavor"), STR_INIT("Google")};
    bool has_key = tokens->account.key;
    tokens->is_fetching = true;
    tokens->fetch_began = now;
    tokens->fetch = (HttpCall){
        .op.resume = on_fetched,
        .arena = &tokens->fetch_arena,
        .method = has_key ? "POST" : "GET",
        .url = tokens->url,
        .headers = has_key ? &form : &flavor,
        .header_count = 1,
        .body = has_key ? signed_grant(tokens, now) : (Str){0},
        .owner = tokens->owner,
        .timeout = google_timeout(MIN(timeout, LONGEST_FETCH)),
        .max_response_bytes = MAX_ANSWER_BYTES,
    };
    http_client_send(has_key ? tokens->outbound->services : tokens->direct, &tokens->fetch);
}

static void on_deadline(Timer *timer)
{
    static const GoogleFailure failure = {GOOGLE_UNREACHED, HTTP_TIMEOUT,
                                          STR_INIT("no access token came in time"), 0};
    TokenRequest *request = CONTAINER_OF(timer, TokenRequest, timer);
    list_remove(&request->tokens->waiting, &request->link);
    request->done(request, &failure);
}

bool tokens_ready(Tokens *tokens, TokenRequest *request)
{
    Micros now = clock_monotonic();
    bool is_valid = now < tokens->expires_at;
    if (is_valid && (now < tokens->refresh_at || tokens->is_fetching))
        return true;

    Micros time_left = request->deadline - now;
    request->tokens = tokens;
    timer_init(&request->timer, tokens->outbound->loop, on_deadline);
    list_push(&tokens->waiting, &request->link);
    if (tokens->is_fetching)
        timer_start(&request->timer, time_left);
    else /* With time to spare for the old token, should this bring no new one. */
        start_fetch(tokens, now, is_valid ? time_left / 2 : time_left);
    return false;
}

Str tokens_authorization(const Tokens *tokens, Arena *arena)
{
    return arena_copy(arena, buf_str(&tokens->authorization));
}

void tokens_forget(Tokens *tokens, Str authorization)
{
    if (str_eq(authorization, buf_str(&tokens->authorization)))
        tokens->expires_at = 0;
}
