#include "destinations/webhook/send.h"

#include "destinations/http_result.h"
#include "destinations/webhook/endpoint.h"

#define MAX_REQUESTS 10 /* Of one attempt, when redirects are followed. */
/* Even with the cap turned off, an endpoint that streams for ever must not fill memory. */
#define UNCAPPED_RESPONSE_BYTES MIB(64)

typedef struct {
    Sender sender;
    Arena arena; /* Holds this struct too. */
    HttpClient *http;
    Endpoint endpoint;
} WebhookSender;

/* One attempt: a request, and one more for each redirect. It lives in its message's arena. */
typedef struct {
    HttpCall call;
    const WebhookSender *sender;
    Message *message;
    Headers headers;
    Micros deadline; /* Monotonic. */
    int requests;
} Transfer;

static void on_response(Op *op);

static void start_request(Transfer *transfer, Str url, bool with_body, Micros timeout)
{
    const WebhookSender *sender = transfer->sender;
    size_t cap = sender->endpoint.scheme->settings->max_response_body_bytes;
    size_t skipped = with_body ? 0 : 1; /* Content-Type. */
    transfer->requests++;
    transfer->call = (HttpCall){
        .op.resume = on_response,
        .arena = transfer->message->arena,
        .method = with_body ? "POST" : "GET",
        .url = url,
        .headers = transfer->headers.items + skipped,
        .header_count = transfer->headers.count - skipped,
        .body = with_body ? transfer->message->event->data : (Str){0},
        .timeout = timeout,
        .max_response_bytes = cap ? cap : UNCAPPED_RESPONSE_BYTES,
    };
    http_client_send(sender->http, &transfer->call);
}

static void finish(Transfer *transfer)
{
    Message *message = transfer->message;
    HttpResponse *response = &transfer->call.response;
    /* After a redirect it is no longer true that nothing was sent. */
    if (response->outcome == HTTP_LOCAL_FAULT && transfer->requests > 1)
        response->outcome = HTTP_NETWORK_ERROR;
    message->result = http_result(&transfer->call);
    message->op.resume(&message->op);
}

static void give_up(Transfer *transfer, SendStatus status, Str code, Str cause)
{
    Message *message = transfer->message;
    message->result = (SendResult){.status = status, .code = code, .cause = cause};
    message->op.resume(&message->op);
}

static bool repeats_request(int status)
{
    return status == 307 || status == 308;
}

static bool is_redirect_to_follow(const Transfer *transfer)
{
    const HttpResponse *response = &transfer->call.response;
    int status = response->status;
    return transfer->sender->endpoint.scheme->settings->follow_redirects &&
           response->outcome == HTTP_ANSWERED &&
           ((status >= 301 && status <= 303) || repeats_request(status));
}

static bool may_see_secrets(const Url *from, const Url *to)
{
    bool loses_tls = url_uses_tls(from) && !url_uses_tls(to);
    return str_eq(from->host, to->host) && !loses_tls;
}

/* Each hop is a call of its own, so that each passes the address guard. */
static void follow_redirect(Transfer *transfer)
{
    const HttpCall *call = &transfer->call;
    Micros time_left = transfer->deadline - clock_monotonic();
    Url from, to;
    if (!url_parse(call->arena, call->url, &from) ||
        !url_parse(call->arena, call->response.redirect_url, &to)) {
        finish(transfer);
    } else if (transfer->requests == MAX_REQUESTS) {
        give_up(transfer, SEND_REFUSED, STR("redirect_error"),
                arena_printf(call->arena, "the endpoint redirected %d times", MAX_REQUESTS));
    } else if (time_left < MILLIS(1)) {
        give_up(transfer, SEND_UNREACHABLE, http_outcome_code(HTTP_TIMEOUT),
                STR("time ran out while following redirects"));
    } else {
        if (!may_see_secrets(&from, &to))
            endpoint_withhold_secrets(&transfer->sender->endpoint, &transfer->headers);
        bool with_body = call->body.ptr && repeats_request(call->response.status);
        start_request(transfer, call->response.redirect_url, with_body, time_left);
    }
}

static void on_response(Op *op)
{
    Transfer *transfer = CONTAINER_OF(op, Transfer, call.op);
    http_count_connection(&transfer->call, STR("webhook"));
    if (is_redirect_to_follow(transfer))
        follow_redirect(transfer);
    else
        finish(transfer);
}

static void fail_to_format(Message *message, const Error *err)
{
    SendResult *result = &message->result;
    *result = send_result_error(message->arena, STR("could not format event for delivery"));
    result->cause = ARENA_CONCAT(message->arena, result->cause, STR(": "), str_from(err->message));
    op_complete(&message->op);
}

static void send_webhook(Sender *base, Message *message)
{
    const WebhookSender *sender = CONTAINER_OF(base, WebhookSender, sender);
    Transfer *transfer = ARENA_NEW(message->arena, Transfer);
    transfer->sender = sender;
    transfer->message = message;
    transfer->deadline = clock_monotonic() + message->timeout;

    Error err = {0};
    if (endpoint_headers(&sender->endpoint, message->arena, message->event, message->time,
                         &transfer->headers, &err))
        start_request(transfer, sender->endpoint.url, true, message->timeout);
    else
        fail_to_format(message, &err);
}

static void close_sender(Sender *base)
{
    arena_release(&CONTAINER_OF(base, WebhookSender, sender)->arena);
}

bool webhook_sender_open(const WebhookScheme *scheme, HttpClient *http,
                         const Destination *destination, Sender **out, Error *err)
{
    Arena arena = {0};
    WebhookSender *sender = ARENA_NEW(&arena, WebhookSender);
    if (!endpoint_init(&sender->endpoint, &arena, scheme, destination, err)) {
        arena_release(&arena);
        return false;
    }
    sender->sender = (Sender){.send = send_webhook, .close = close_sender};
    sender->http = http;
    sender->arena = arena;
    *out = &sender->sender;
    return true;
}
