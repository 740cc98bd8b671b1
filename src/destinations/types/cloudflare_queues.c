/* The `cloudflare_queues` destination type: JSON messages, pushed through Cloudflare's REST API. */
#include "base/encoding.h"
#include "destinations/batcher.h"
#include "destinations/http_result.h"
#include "destinations/metadata.h"
#include "destinations/type.h"

#define KEY_ACCOUNT "account_id"
#define KEY_QUEUE "queue_id"
#define KEY_TOKEN "api_token"
#define ID_PATTERN "^[0-9a-f]{32}$"

/* Cloudflare's limits. It counts some bytes of its own with each message. */
#define MAX_MESSAGE_BYTES 128000
#define MAX_BATCH_BYTES 256000
#define MAX_BATCH_COUNT 100
#define MESSAGE_OVERHEAD_BYTES 100

#define MAX_RESPONSE_BYTES KIB(16)

enum {
    QUEUE_NOT_FOUND = 10104,
    UNAUTHORIZED = 10106,
    MESSAGE_TOO_LARGE = 10204,
    BATCH_TOO_LARGE = 10205,
};

static const Field config_fields[] = {
    {
        .key = KEY_ACCOUNT,
        .label = "Account ID",
        .description = "The 32 hexadecimal digits that identify the account which owns the queue.",
        .required = true,
        .pattern = ID_PATTERN,
    },
    {
        .key = KEY_QUEUE,
        .label = "Queue ID",
        .description = "Also 32 hexadecimal digits. The queue's name will not do.",
        .required = true,
        .pattern = ID_PATTERN,
    },
    {0},
};

static const Field credential_fields[] = {
    {
        .key = KEY_TOKEN,
        .label = "API token",
        .description = "It needs the Queues Edit permission on that account.",
        .required = true,
        .sensitive = true,
        .pattern = "^[^\\s]+$",
    },
    {0},
};

static const TypeDescription description = {
    .folder = "cloudflare_queues",
    .label = "Cloudflare Queues",
    .description = "JSON messages in a queue that your Workers consume.",
    .icon = ICON("M4.5 12a2.5 2.5 0 0 1-.4-5 4 4 0 0 1 7.7-1A3 3 0 0 1 11.5 12z"),
    .instructions =
        "# Sending to Cloudflare Queues\n\n"
        "1. Create a queue, and read its ID with `npx wrangler queues list`.\n"
        "2. Read your account's ID with `npx wrangler whoami`.\n"
        "3. In Cloudflare's dashboard, create an API token with the Queues Edit permission.\n\n"
        "Each message is `{\"data\": ..., \"metadata\": ...}`, and can be at most 128 KB. An event "
        "can arrive more than once: use `event-id` in the metadata to recognise a repeat.\n",
};

typedef struct {
    Sender sender;
    Batcher batcher;
    Arena arena;
    HttpClient *http;
    const Destination *destination;
    const DestinationSettings *settings;
    Str single_url, batch_url;
    StrPair headers[2];
} QueueSender;

/* It lives in its batch's arena. */
typedef struct {
    HttpCall call;
    BatchPart part;
} Push;

typedef struct {
    int status;
    bool is_accepted;
    Json *errors; /* NULL unless there are some. */
    double error_code;
    Str error_message;
} Reply;

static Reply read_reply(Arena *arena, const HttpResponse *response)
{
    Reply reply = {.status = response->status};
    Json *root;
    Error ignored = {0};
    if (response->outcome != HTTP_ANSWERED || !json_parse(arena, response->body, &root, &ignored))
        return reply;
    Json *errors = json_field(root, "errors"), *first = yyjson_arr_get_first(errors);
    reply.errors = first ? errors : NULL;
    reply.error_code = json_number(json_field(first, "code"));
    reply.error_message = json_str(json_field(first, "message"));
    reply.is_accepted = reply.status / 100 == 2 && yyjson_is_true(json_field(root, "success"));
    return reply;
}

static bool is_too_large(const Reply *reply)
{
    return reply->status == 413 || reply->error_code == MESSAGE_TOO_LARGE ||
           reply->error_code == BATCH_TOO_LARGE;
}

static const char *advice_for(const Reply *reply)
{
    if (is_too_large(reply))
        return "; an event with its metadata can be at most 128 KB";
    if (reply->status == 401 || reply->status == 403 || reply->error_code == UNAUTHORIZED)
        return "; check that credentials.api_token has the Queues Edit permission on this account";
    if (reply->status == 404 || reply->error_code == QUEUE_NOT_FOUND)
        return "; check config.account_id and config.queue_id";
    return "";
}

static SendResult result_of(const HttpCall *call, const Reply *reply)
{
    Arena *arena = call->arena;
    const HttpResponse *response = &call->response;
    if (response->outcome != HTTP_ANSWERED)
        return send_result_failure(arena, send_status_of_outcome(response->outcome),
                                   response->cause);
    JsonOut data = json_new_object(arena);
    json_add_int(data, "status", reply->status);
    if (reply->is_accepted)
        return send_result_ok(json_write(data));

    json_add_str(data, "body", utf8_repair(arena, response->body));
    if (reply->errors)
        json_add_raw(data, "errors", json_text(arena, reply->errors));
    Str why = reply->error_message.len ? reply->error_message : STR("it did not take the message");
    SendResult result = http_result(call);
    if (!send_status_is_congestion(result.status))
        result.status = SEND_REFUSED;
    result.cause = arena_printf(arena, "Cloudflare answered %d: %.*s%s", reply->status,
                                STR_ARG(why), advice_for(reply));
    result.response_data = json_write(data);
    return result;
}

static void give_result(Message *message, SendResult result)
{
    result.code = arena_copy(message->arena, result.code);
    result.cause = arena_copy(message->arena, result.cause);
    result.response_data = arena_copy(message->arena, result.response_data);
    message->result = result;
}

static void on_response(Op *op)
{
    Push *push = CONTAINER_OF(op, Push, call.op);
    Reply reply = read_reply(push->call.arena, &push->call.response);
    /* Cloudflare need not count a message as we do, and does not say which one it means. */
    if (!reply.is_accepted && is_too_large(&reply) && batch_split(push->part))
        return;
    SendResult result = result_of(&push->call, &reply);
    for (size_t i = 0; i < push->part.count; i++)
        give_result(push->part.items[i].message, result);
    batch_settle(push->part);
}

static void send_part(BatchPart part)
{
    const QueueSender *sender = CONTAINER_OF(part.batch->batcher, QueueSender, batcher);
    bool is_single = part.count == 1;
    Push *push = ARENA_NEW(&part.batch->arena, Push);
    push->part = part;
    push->call = (HttpCall){
        .op.resume = on_response,
        .arena = &part.batch->arena,
        .method = "POST",
        .url = is_single ? sender->single_url : sender->batch_url,
        .headers = sender->headers,
        .header_count = COUNT_OF(sender->headers),
        .body = is_single ? part.items->entry : batch_join(part, STR("{\"messages\":["), STR("]}")),
        .owner = sender->destination->tenant_id,
        .timeout = batch_time_left(part.batch),
        .max_response_bytes = MAX_RESPONSE_BYTES,
    };
    http_client_send(sender->http, &push->call);
}

static void send_message(Sender *base, Message *message)
{
    QueueSender *sender = CONTAINER_OF(base, QueueSender, sender);
    Str body = metadata_wrap(message, metadata_of(message, sender->destination, sender->settings));
    Str entry =
        ARENA_CONCAT(message->arena, STR("{\"body\":"), body, STR(",\"content_type\":\"json\"}"));
    size_t size = body.len + MESSAGE_OVERHEAD_BYTES;
    /* One that looks too large fills a batch by itself, and Cloudflare has the last word on it. */
    batcher_add(&sender->batcher, message, entry,
                size > MAX_MESSAGE_BYTES ? MAX_BATCH_BYTES : size);
}

static void close_sender(Sender *base)
{
    QueueSender *sender = CONTAINER_OF(base, QueueSender, sender);
    batcher_free(&sender->batcher);
    arena_release(&sender->arena);
    free(sender);
}

static bool open_sender(const TypeContext *context, const Outbound *outbound,
                        const Destination *destination, Sender **out, Error *err)
{
    (void)err;
    QueueSender *sender = NEW(QueueSender);
    *sender = (QueueSender){
        .sender = {.send = send_message, .close = close_sender},
        .batcher = {.max_count = MAX_BATCH_COUNT, .max_bytes = MAX_BATCH_BYTES, .send = send_part},
        .http = outbound->services,
        .destination = destination,
        .settings = context->settings,
    };
    batcher_init(&sender->batcher, outbound->loop);

    Arena *arena = &sender->arena;
    Str token = strmap_get(destination->credentials, STR(KEY_TOKEN));
    sender->headers[0] = (StrPair){STR("Content-Type"), STR("application/json")};
    sender->headers[1] =
        (StrPair){STR("Authorization"), ARENA_CONCAT(arena, STR("Bearer "), token)};
    sender->single_url =
        ARENA_CONCAT(arena, STR("https://api.cloudflare.com/client/v4/accounts/"),
                     strmap_get(destination->config, STR(KEY_ACCOUNT)), STR("/queues/"),
                     strmap_get(destination->config, STR(KEY_QUEUE)), STR("/messages"));
    sender->batch_url = ARENA_CONCAT(arena, sender->single_url, STR("/batch"));
    *out = &sender->sender;
    return true;
}

static void complete_view(Arena *arena, const Destination *destination, DestinationView *view)
{
    view->target = strmap_get(destination->config, STR(KEY_QUEUE));
    view->target_url = ARENA_CONCAT(arena, STR("https://dash.cloudflare.com/"),
                                    strmap_get(destination->config, STR(KEY_ACCOUNT)),
                                    STR("/queues/"), view->target);
}

const DestinationType cloudflare_queues_type = {
    .name = "cloudflare_queues",
    .config_fields = config_fields,
    .credential_fields = credential_fields,
    .description = &description,
    .view = complete_view,
    .open = open_sender,
};
