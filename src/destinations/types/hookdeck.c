/* The `hookdeck` destination type: a signed POST to a source of the Hookdeck Event Gateway. */
#include "base/crypto.h"
#include "base/encoding.h"
#include "destinations/custom_headers.h"
#include "destinations/http_result.h"
#include "destinations/metadata.h"
#include "destinations/rules.h"
#include "destinations/type.h"
#include "net/client/blocking_http.h"

#include <ctype.h>

#define KEY_TOKEN "token"
#define KEY_SOURCE_ID "source_id"
#define KEY_SOURCE_NAME "source_name"

#define VERIFY_TIMEOUT SECONDS(5)
#define MAX_RESPONSE_BYTES KIB(64)
#define MAX_RESPONSE_HEADERS 100
#define MAX_NAME_BYTES 256

/* Only the server writes these. */
static const Field config_fields[] = {{.key = KEY_SOURCE_ID}, {.key = KEY_SOURCE_NAME}, {0}};

static const Field credential_fields[] = {
    {
        .key = KEY_TOKEN,
        .label = "Token",
        .description = "It names a source in your Hookdeck project, and signs what is sent there.",
        .required = true,
        .sensitive = true,
    },
    {0},
};

static const TypeDescription description = {
    .folder = "hookdeck",
    .label = "Hookdeck",
    .description = "Events arrive at a source in your Hookdeck Event Gateway.",
    .icon = ICON("M10 2v8a3 3 0 0 1-6 0V8l2 2"),
    .instructions = "# Sending to Hookdeck\n\n"
                    "1. Follow the link to Hookdeck, and choose or create a source.\n"
                    "2. Copy the token that it gives you, and enter it here.\n"
                    "3. Save. The token is checked with Hookdeck at once.\n",
    .setup_href = "https://dashboard.hookdeck.com/connect",
    .setup_cta = "Get a token from Hookdeck",
};

typedef struct {
    Sender sender;
    Arena arena;
    HttpClient *http;
    const Destination *destination;
    const DestinationSettings *settings;
    Str token, url;
} HookdeckSender;

/* It lives in its message's arena. */
typedef struct {
    HttpCall call;
    Message *message;
} Post;

static Str token_of(StrMap credentials)
{
    return strmap_get(credentials, STR(KEY_TOKEN));
}

/* A token is the base64 of "<source id>:<secret>". The id goes into URLs, so it must be a word. */
static bool read_source_id(Arena *arena, Str token, Str *id, Error *err)
{
    Str rest = {0};
    bool ok = base64_decode(arena, token, &rest);
    *id = ok ? str_cut(&rest, ':') : (Str){0};
    ok = ok && id->len && rest.ptr;
    for (size_t i = 0; ok && i < id->len; i++)
        ok = isalnum((unsigned char)id->ptr[i]) || id->ptr[i] == '_' || id->ptr[i] == '-';
    return ok || fail_rule(err, "credentials", KEY_TOKEN, "invalid_token_format");
}

static bool setup(TypeContext *context, Arena *arena, Error *err)
{
    (void)context, (void)arena, (void)err;
    blocking_http_prepare();
    return true;
}

static HttpResponse ask_about_source(const OutboundRules *rules, Arena *arena, Str id, Str token)
{
    BlockingHttp *http = blocking_http_new((HttpClientOptions){
        rules->guard, rules->service_proxies, rules->user_agent, .max_connections = 1});
    HttpCall call = {
        .arena = arena,
        .method = "GET",
        .url = ARENA_CONCAT(arena, STR("https://api.hookdeck.com/2025-01-01/sources/"), id,
                            STR("/managed/verify")),
        .headers = &(StrPair){STR("X-Hookdeck-Source-Token"), token},
        .header_count = 1,
        .timeout = VERIFY_TIMEOUT,
        .max_response_bytes = MAX_RESPONSE_BYTES,
    };
    HttpResponse response = blocking_http_send(http, call);
    blocking_http_free(http);
    return response;
}

static bool read_source_name(Arena *arena, const HttpResponse *response, Str *name, Error *err)
{
    Json *source;
    if (response->outcome != HTTP_ANSWERED)
        return fail(err, ERR_INVALID, "Hookdeck could not be asked: %.*s",
                    STR_ARG(response->cause));
    if (response->status != 200)
        return fail(err, ERR_INVALID, "Hookdeck answered %d", response->status);
    if (!json_parse(arena, response->body, &source, err) || !yyjson_is_obj(source))
        return fail(err, ERR_INVALID, "Hookdeck's answer does not describe a source");
    Str text = json_str(json_field(source, "name"));
    *name = utf8_repair(arena, (Str){text.ptr ? text.ptr : "", MIN(text.len, MAX_NAME_BYTES)});
    return true;
}

static bool verify_token(const OutboundRules *rules, Arena *arena, Str id, Str token, Str *name,
                         Error *err)
{
    HttpResponse response = ask_about_source(rules, arena, id, token);
    Error refusal = {0};
    if (read_source_name(arena, &response, name, &refusal))
        return true;
    rule_report(err, "credentials", KEY_TOKEN, "token_verification_failed");
    return fail_field(err, "%s", refusal.message);
}

static bool configure(const TypeContext *context, Revision *revision, Error *err)
{
    const Destination *before = revision->before;
    Arena *arena = revision->arena;
    Str token = token_of(revision->credentials), id, name = {0};
    if (before && str_eq(token, token_of(before->credentials))) {
        revision->config = before->config;
        return true;
    }
    if (!read_source_id(arena, token, &id, err) ||
        !(revision->is_trial || verify_token(context->rules, arena, id, token, &name, err)))
        return false;
    strmap_set(arena, &revision->config, STR(KEY_SOURCE_ID), id);
    strmap_set(arena, &revision->config, STR(KEY_SOURCE_NAME), name);
    return true;
}

static void complete_view(Arena *arena, const Destination *destination, DestinationView *view)
{
    Str id = strmap_get(destination->config, STR(KEY_SOURCE_ID));
    Str name = strmap_get(destination->config, STR(KEY_SOURCE_NAME));
    view->target = name.len ? name : ARENA_CONCAT(arena, STR("Hookdeck source ID: "), id);
    view->target_url = ARENA_CONCAT(arena, STR("https://dashboard.hookdeck.com/sources/"), id);
}

static Str advice_for(int status)
{
    if (status == 401 || status == 403)
        return STR("; get a new credentials.token from Hookdeck");
    if (status == 404 || status == 410)
        return STR("; check that the token's source still exists in Hookdeck");
    return STR("");
}

/* A name that came more than once has a list of values. */
static void add_headers(JsonOut out, const HttpResponse *response)
{
    Arena *arena = out.arena;
    const StrPair *headers = response->headers;
    size_t count = MIN(response->header_count, MAX_RESPONSE_HEADERS);
    for (size_t i = 0; i < count; i++) {
        if (header_find(headers, i, headers[i].key))
            continue;
        StrList values = {0};
        for (size_t j = i; j < count; j++)
            if (str_eq_fold(headers[j].key, headers[i].key))
                ARENA_APPEND(arena, values.items, values.count,
                             utf8_repair(arena, headers[j].value));
        const char *name = canonical_header_name(arena, STR(""), headers[i].key).ptr;
        if (values.count == 1)
            json_add_str(out, name, values.items[0]);
        else
            json_add_strlist(out, name, values);
    }
}

static SendResult result_of(const HttpCall *call)
{
    const HttpResponse *response = &call->response;
    SendResult result = http_result(call);
    http_count_connection(call, STR("hookdeck"));
    if (response->outcome != HTTP_ANSWERED) {
        result.code = STR("ERROR");
        result.response_data = STR("{\"error\":\"Request failed\"}");
        return result;
    }
    JsonOut data = json_new_object(call->arena);
    json_add_str(data, "body", utf8_repair(call->arena, response->body));
    add_headers(json_add_object(data, "headers"), response);
    json_add_int(data, "status_code", response->status);
    result.response_data = json_write(data);
    if (result.status != SEND_DELIVERED)
        result.cause = ARENA_CONCAT(call->arena, result.cause, advice_for(response->status));
    return result;
}

static void on_response(Op *op)
{
    Post *post = CONTAINER_OF(op, Post, call.op);
    Message *message = post->message;
    message->result = result_of(&post->call);
    message->op.resume(&message->op);
}

static StrMap headers_for(const HookdeckSender *sender, const Message *message)
{
    Arena *arena = message->arena;
    StrMap metadata = metadata_of(message, sender->destination, sender->settings);
    Str mac = hmac(arena, HMAC_SHA256, sender->token, &message->event->data, 1);

    StrPair *headers = ARENA_ARRAY(arena, StrPair, metadata.count + 2), *next = headers;
    *next++ = (StrPair){STR("Content-Type"), STR("application/json")};
    *next++ = (StrPair){STR("X-Hookdeck-Signature"),
                        ARENA_CONCAT(arena, STR("v0="), base64_encode(arena, mac))};
    /* Keys that differ only in case make one header. The lower-case one sorts last and so wins,
     * which keeps "Event-Id" from standing in for the system's "event-id". */
    for (size_t i = 0; i < metadata.count; i++)
        *next++ = (StrPair){canonical_header_name(arena, STR("X-Outpost-"), metadata.pairs[i].key),
                            metadata.pairs[i].value};
    return strmap_from_pairs(headers, next - headers);
}

static void send_message(Sender *base, Message *message)
{
    const HookdeckSender *sender = CONTAINER_OF(base, HookdeckSender, sender);
    StrMap headers = headers_for(sender, message);
    Post *post = ARENA_NEW(message->arena, Post);
    post->message = message;
    post->call = (HttpCall){
        .op.resume = on_response,
        .arena = message->arena,
        .method = "POST",
        .url = sender->url,
        .headers = headers.pairs,
        .header_count = headers.count,
        .body = message->event->data,
        .owner = sender->destination->tenant_id,
        .timeout = message->timeout,
        .max_response_bytes = MAX_RESPONSE_BYTES,
        .keeps_headers = true,
    };
    http_client_send(sender->http, &post->call);
}

static void close_sender(Sender *base)
{
    HookdeckSender *sender = CONTAINER_OF(base, HookdeckSender, sender);
    arena_release(&sender->arena);
    free(sender);
}

static bool open_sender(const TypeContext *context, const Outbound *outbound,
                        const Destination *destination, Sender **out, Error *err)
{
    HookdeckSender *sender = NEW(HookdeckSender);
    *sender = (HookdeckSender){
        .sender = {.send = send_message, .close = close_sender},
        .http = outbound->services,
        .destination = destination,
        .settings = context->settings,
        .token = token_of(destination->credentials),
    };
    Str id;
    if (!read_source_id(&sender->arena, sender->token, &id, err)) {
        close_sender(&sender->sender);
        return false;
    }
    sender->url = ARENA_CONCAT(&sender->arena, STR("https://hkdk.events/"), id);
    *out = &sender->sender;
    return true;
}

const DestinationType hookdeck_type = {
    .name = "hookdeck",
    .config_fields = config_fields,
    .credential_fields = credential_fields,
    .description = &description,
    .setup = setup,
    .configure = configure,
    .view = complete_view,
    .open = open_sender,
};
