#include "destinations/sinks.h"

#include "base/encoding.h"
#include "destinations/http_result.h"

#define MAX_RESPONSE_BYTES KIB(4)

typedef struct {
    Sender sender;
    const OperatorEventSettings *settings;
    const Outbound *outbound;
} HttpSink;

typedef struct {
    HttpCall call;
    Message *message;
    StrPair headers[2];
} Post;

static void on_response(Op *op)
{
    Post *post = CONTAINER_OF(op, Post, call.op);
    Message *message = post->message;
    message->result = http_result(&post->call);
    if (message->result.status == SEND_GONE) /* There is no destination to disable. */
        message->result.status = SEND_REFUSED;
    message->op.resume(&message->op);
}

static void post_event(Sender *sender, Message *message)
{
    const HttpSink *sink = CONTAINER_OF(sender, HttpSink, sender);
    Arena *arena = message->arena;
    Str body = message->event->data, secret = sink->settings->http_signing_secret;
    Post *post = ARENA_NEW(arena, Post);
    post->message = message;
    post->headers[0] = (StrPair){STR("Content-Type"), STR("application/json")};
    if (secret.len) {
        Str signature = hex_encode(arena, hmac(arena, HMAC_SHA256, secret, &body, 1));
        post->headers[1] =
            (StrPair){STR("X-Outpost-Signature"), ARENA_CONCAT(arena, STR("v0="), signature)};
    }
    post->call = (HttpCall){
        .op.resume = on_response,
        .arena = arena,
        .method = "POST",
        .url = sink->settings->http_url,
        .headers = post->headers,
        .header_count = secret.len ? 2 : 1,
        .body = body,
        .timeout = message->timeout,
        .max_response_bytes = MAX_RESPONSE_BYTES,
    };
    http_client_send(sink->outbound->webhooks, &post->call);
}

static void close_http_sink(Sender *sender)
{
    free(CONTAINER_OF(sender, HttpSink, sender));
}

static bool http_sink_open(const OperatorEventSettings *settings, const Outbound *outbound,
                           Sender **out, Error *err)
{
    Arena scratch = {0};
    Url url;
    bool is_url = url_parse(&scratch, settings->http_url, &url);
    arena_release(&scratch);
    if (!is_url)
        return fail(err, ERR_INVALID, "OPERATOR_EVENTS_HTTP_URL must be an http or https URL");
    HttpSink *sink = NEW(HttpSink);
    *sink = (HttpSink){{post_event, close_http_sink}, settings, outbound};
    *out = &sink->sender;
    return true;
}

SinkKind sink_kind(const OperatorEventSettings *settings)
{
    if (settings->http_url.len)
        return SINK_HTTP;
    if (settings->sqs.queue.len)
        return SINK_SQS;
    if (settings->pubsub.project.len)
        return SINK_PUBSUB;
    return settings->rabbitmq.server_url.len ? SINK_RABBITMQ : SINK_NONE;
}

bool sink_is_set_up(const OperatorEventSettings *settings)
{
    return sink_kind(settings) != SINK_NONE;
}

bool sink_open(const OperatorEventSettings *settings, const Outbound *outbound, Sender **out,
               Error *err)
{
    static SinkOpener *const openers[] = {
        [SINK_HTTP] = http_sink_open,
        [SINK_SQS] = sqs_sink_open,
        [SINK_PUBSUB] = pubsub_sink_open,
        [SINK_RABBITMQ] = rabbitmq_sink_open,
    };
    SinkKind kind = sink_kind(settings);
    assert(kind != SINK_NONE);
    return openers[kind](settings, outbound, out, err);
}
