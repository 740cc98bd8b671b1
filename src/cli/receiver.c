#include "cli/receiver.h"

#include "base/buf.h"
#include "base/terminal.h"
#include "destinations/webhook/verify.h"
#include "net/server/http_server.h"

#include <pthread.h>
#include <stdio.h>

#define MAX_CONNECTIONS 512
#define MAX_BODY_BYTES MIB(16) /* Unless MAX_EVENT_SIZE_BYTES allows more. */

struct Receiver {
    Arena arena;
    const WebhookScheme *scheme;
    size_t max_body_bytes;
    int status;
    HttpServer *server;

    pthread_mutex_t lock; /* Guards the secrets. */
    Arena secrets_arena;
    StrList secrets;
};

static size_t control_length(Str text)
{
    return text.ptr[0] == '\t' || text.ptr[0] == '\n' ? 0 : terminal_control_length(text);
}

static void add_as_hex(Buf *report, Str *text, size_t count)
{
    for (size_t i = 0; i < count; i++)
        buf_printf(report, "\\x%02x", (unsigned char)text->ptr[i]);
    *text = str_skip(*text, count);
}

/* Every line of the request is indented, so that none can pass for one of the report's own. */
static void add_escaped(Buf *report, Str text)
{
    while (text.len) {
        Str valid = {text.ptr, str_utf8_prefix(text)};
        text = str_skip(text, valid.len);
        while (valid.len) {
            if (control_length(valid)) {
                add_as_hex(report, &valid, control_length(valid));
                continue;
            }
            buf_add(report, valid.ptr[0] == '\n' ? STR("\n  ") : (Str){valid.ptr, 1});
            valid = str_skip(valid, 1);
        }
        add_as_hex(report, &text, MIN(text.len, 1));
    }
}

static void add_request(Buf *report, HttpRequest *request, const ReceivedWebhook *webhook)
{
    Arena *arena = request->arena;
    buf_printf(report, "%s ", time_format(arena, time_truncate(clock_wall(), MILLIS(1))).ptr);
    add_escaped(report, ARENA_CONCAT(arena, request->method, STR(" "), request->target));
    for (size_t i = 0; i < webhook->header_count; i++) {
        StrPair header = webhook->headers[i];
        add_escaped(report, ARENA_CONCAT(arena, STR("\n"), header.key, STR(": "), header.value));
    }
    buf_add(report, STR("\n\n  "));
    add_escaped(report, webhook->body);
    buf_add(report, STR("\n\n"));
}

/* A genuine webhook may lack a signature, but has no wrong one and at least one that is right. */
static bool check_signatures(Buf *report, const Receiver *receiver, Arena *arena,
                             const ReceivedWebhook *webhook)
{
    static const char *const words[] = {
        [VERDICT_VALID] = "valid",
        [VERDICT_INVALID] = "INVALID",
        [VERDICT_MISSING] = "missing",
        [VERDICT_UNCHECKED] = "not checked, as no secret has the form that it needs",
    };
    if (receiver->secrets.count == 0) {
        buf_add(report, STR("Signatures not checked: no secret was given\n"));
        return true;
    }

    bool any_expected = false, any_valid = false, any_invalid = false;
    for (GroupKind kind = 0; kind < GROUP_COUNT; kind++) {
        Str name = receiver->scheme->groups[kind].signature_name;
        if (name.len == 0)
            continue;
        Verdict verdict = webhook_verify(receiver->scheme, kind, arena, webhook, receiver->secrets);
        buf_printf(report, "%.*s is %s\n", STR_ARG(name), words[verdict]);
        any_expected = true;
        any_valid |= verdict == VERDICT_VALID;
        any_invalid |= verdict == VERDICT_INVALID;
    }
    if (!any_expected)
        buf_add(report, STR("Signatures not checked: the settings turn them all off\n"));
    return !any_expected || (any_valid && !any_invalid);
}

static void handle(void *app, HttpRequest *request)
{
    Receiver *receiver = app;
    ReceivedWebhook webhook = {
        .headers = request->headers, .header_count = request->header_count, .body = request->body};

    Buf report = {0};
    add_request(&report, request, &webhook);
    pthread_mutex_lock(&receiver->lock);
    bool genuine = check_signatures(&report, receiver, request->arena, &webhook);
    pthread_mutex_unlock(&receiver->lock);

    HttpReply reply = {.status = genuine ? receiver->status : 401,
                       .content_type = "text/plain",
                       .body = genuine ? STR("") : STR("the signature is wrong or missing\n")};
    buf_printf(&report, "Answered %d\n\n", reply.status);
    /* Waiting for a slow terminal holds up only this receiver, and bounds what it keeps. */
    fwrite(report.ptr, 1, report.len, stdout);
    fflush(stdout);
    buf_free(&report);
    http_respond(request, reply);
}

static bool admit(void *app, HttpRequest *request, HttpAdmission *admission, Error *err)
{
    (void)request;
    (void)err;
    const Receiver *receiver = app;
    *admission = (HttpAdmission){.max_body_bytes = receiver->max_body_bytes};
    return true;
}

static HttpReply describe(Arena *arena, const Error *err)
{
    return (HttpReply){.status = http_status_of(err->kind),
                       .content_type = "text/plain",
                       .body = arena_printf(arena, "%s\n", err->message)};
}

bool receiver_start(const Settings *settings, ReceiverOptions options, Receiver **out, Error *err)
{
    static const HttpHandler handler = {.admit = admit, .handle = handle, .describe = describe};
    Receiver *receiver = NEW(Receiver);
    receiver->max_body_bytes = MAX(MAX_BODY_BYTES, (size_t)settings->max_event_size_bytes);
    receiver->status = options.status ? options.status : 200;
    pthread_mutex_init(&receiver->lock, NULL);
    receiver_set_secrets(receiver, options.secrets);

    HttpServerOptions where = {.host = options.host,
                               .port = options.port,
                               .threads = 1,
                               .max_connections = MAX_CONNECTIONS};
    if (!webhook_scheme_new(&receiver->arena, &settings->destinations, &receiver->scheme, err) ||
        !http_server_open(where, &receiver->server, err)) {
        receiver_stop(receiver);
        return false;
    }
    http_server_start(receiver->server, &handler, receiver);
    *out = receiver;
    return true;
}

int receiver_port(const Receiver *receiver)
{
    return http_server_port(receiver->server);
}

void receiver_set_secrets(Receiver *receiver, StrList secrets)
{
    pthread_mutex_lock(&receiver->lock);
    arena_release(&receiver->secrets_arena);
    Str *copies = ARENA_ARRAY(&receiver->secrets_arena, Str, secrets.count);
    for (size_t i = 0; i < secrets.count; i++)
        copies[i] = arena_copy(&receiver->secrets_arena, secrets.items[i]);
    receiver->secrets = (StrList){copies, secrets.count};
    pthread_mutex_unlock(&receiver->lock);
}

void receiver_stop(Receiver *receiver)
{
    if (!receiver)
        return;
    http_server_close(receiver->server, clock_monotonic() + SECONDS(1));
    pthread_mutex_destroy(&receiver->lock);
    arena_release(&receiver->secrets_arena);
    arena_release(&receiver->arena);
    free(receiver);
}
