/* The `rabbitmq` destination type, and the sink of the same kind: a persistent, mandatory and
 * confirmed publish, on a connection that is made when a message needs one. */
#include "base/buf.h"
#include "base/encoding.h"
#include "brokers/rabbitmq/error_code.h"
#include "destinations/metadata.h"
#include "destinations/sinks.h"
#include "destinations/type.h"

static const Field config_fields[] = {
    {
        .key = "server_url",
        .label = "Server",
        .description = "The broker, as host:port or host:port/vhost, with no amqp:// in front.",
        .required = true,
        .is_server = true,
        .max_bytes = KIB(1),
        .pattern = "^[^\\s]+$",
    },
    {
        .key = "exchange",
        .label = "Exchange",
        .description = "Left empty, each event goes to the queue that has its topic's name.",
        .max_bytes = UINT8_MAX,
    },
    {
        .key = "tls",
        .kind = FIELD_CHECKBOX,
        .label = "TLS",
        .description = "Encrypt the connection, and check the broker's certificate.",
        .suggestion = "on",
    },
    {0},
};

static const Field credential_fields[] = {
    {
        .key = "username",
        .label = "Username",
        .description = "A user who may write to the exchange.",
        .required = true,
    },
    {
        .key = "password",
        .label = "Password",
        .description = "As it is, with nothing escaped.",
        .required = true,
        .sensitive = true,
    },
    {0},
};

static const TypeDescription description = {
    .folder = "rabbitmq",
    .label = "RabbitMQ",
    .description = "Messages to an exchange on your RabbitMQ broker.",
    .icon = ICON("M2 8h4M6 8l7-4.5M6 8h7M6 8l7 4.5"),
    .instructions =
        "# Receiving events in RabbitMQ\n\n"
        "1. Create an exchange, and a user with the write permission on it.\n"
        "2. Bind a queue for every topic that you subscribe to. The routing key is the topic, and "
        "an event that reaches no queue counts as a failure.\n"
        "3. Enter the broker's address and the user here. The usual port is 5671 with TLS, and "
        "5672 without.\n\n"
        "The body is the event's JSON, and its metadata is in the headers. An event can arrive "
        "more than once. Use the `event-id` header to recognise a repeat.\n",
};

typedef struct {
    Sender sender;
    Arena arena;
    const Outbound *outbound;
    const char *url, *exchange;
    const Destination *destination; /* NULL for a sink. */
    const DestinationSettings *settings;
    RabbitClient client; /* Opened for the first message, which brings the timeout. */
    List sends;
} RabbitSender;

/* Not in the message's arena: at shutdown the library calls back after that has gone. */
typedef struct {
    Link link;
    RabbitSender *sender; /* NULL once it is closed. */
    Message *message;
} Send;

static SendStatus status_of(const RabbitClient *client, const PosternAmqpError *error)
{
    switch (error->status) {
    case POSTERN_AMQP_DISCONNECTED:
        return send_status_of_outcome(client->dial_outcome);
    case POSTERN_AMQP_INVALID:
    case POSTERN_AMQP_TOO_LARGE:
    case POSTERN_AMQP_NOT_FOUND:
    case POSTERN_AMQP_UNROUTABLE:
    case POSTERN_AMQP_REFUSED:
        return SEND_REFUSED;
    case POSTERN_AMQP_NACKED:
        return SEND_THROTTLED;
    default: /* A refused login too, since each try costs a connection. */
        return SEND_UNREACHABLE;
    }
}

static SendResult result_of(Arena *arena, const RabbitClient *client, const PosternAmqpError *error)
{
    if (!error)
        return send_result_ok((Str){0});
    SendResult result =
        send_result_failure(arena, status_of(client, error), str_from(error->message));
    result.code = str_from(rabbit_error_code(client, error));
    return result;
}

static void on_published(void *context, const PosternAmqpError *error)
{
    Send *send = context;
    RabbitSender *sender = send->sender;
    Message *message = send->message;
    if (sender)
        list_remove(&sender->sends, &send->link);
    free(send);
    if (!sender)
        return;
    message->result = result_of(message->arena, &sender->client, error);
    message->op.resume(&message->op);
}

/* The library's names are C strings, which a NUL would cut short. */
static const char *as_name(Arena *arena, Str text)
{
    return utf8_repair(arena, text).ptr;
}

static PosternAmqpTable headers_of(const RabbitSender *sender, const Message *message)
{
    Arena *arena = message->arena;
    StrMap metadata = metadata_of(message, sender->destination, sender->settings);
    PosternAmqpField *headers = ARENA_ARRAY(arena, PosternAmqpField, metadata.count);
    for (size_t i = 0; i < metadata.count; i++) {
        StrPair pair = metadata.pairs[i];
        headers[i] = (PosternAmqpField){as_name(arena, pair.key), POSTERN_AMQP_TEXT,
                                        .text = {pair.value.ptr, pair.value.len}};
    }
    return (PosternAmqpTable){headers, metadata.count};
}

static bool open_client(RabbitSender *sender, Micros timeout, Error *err)
{
    PosternAmqpOptions options = {
        .url = sender->url,
        .connect_timeout_ms = (int)MIN(timeout / MILLIS(1), INT32_MAX),
        .on_demand = true,
    };
    return rabbit_client_open(&sender->client, sender->outbound, options, err);
}

static void send_message(Sender *base, Message *message)
{
    RabbitSender *sender = CONTAINER_OF(base, RabbitSender, sender);
    PosternAmqpMessage publication = {
        .exchange = sender->exchange,
        .body = message->event->data.ptr,
        .size = message->event->data.len,
        .content_type = "application/json",
    };
    if (sender->destination) {
        publication.routing_key = as_name(message->arena, message->event->topic);
        publication.headers = headers_of(sender, message);
    }
    Error err;
    if (!sender->client.amqp && !open_client(sender, message->timeout, &err))
        panic("the URL was checked when the sender was opened");

    Send *send = NEW(Send);
    *send = (Send){.sender = sender, .message = message};
    list_push(&sender->sends, &send->link);
    int timeout_ms = (int)MIN(message->timeout / MILLIS(1), INT32_MAX);
    postern_amqp_async_publish(sender->client.amqp, &publication,
                               (PosternAmqpThen){on_published, send, timeout_ms});
}

static void close_sender(Sender *base)
{
    RabbitSender *sender = CONTAINER_OF(base, RabbitSender, sender);
    LIST_EACH(send, &sender->sends, Send, link)
        send->sender = NULL;
    rabbit_client_close(&sender->client);
    arena_release(&sender->arena);
    free(sender);
}

static RabbitSender *new_sender(const Outbound *outbound, Str url, Str exchange, Error *err)
{
    RabbitSender *sender = NEW(RabbitSender);
    sender->sender = (Sender){send_message, close_sender};
    sender->outbound = outbound;
    sender->url = arena_copy(&sender->arena, url).ptr;
    sender->exchange = arena_copy(&sender->arena, exchange).ptr;
    if (!open_client(sender, SECONDS(1), err)) { /* Only to have the URL checked. */
        close_sender(&sender->sender);
        return NULL;
    }
    rabbit_client_close(&sender->client);
    return sender;
}

static bool open_sender(const TypeContext *context, const Outbound *outbound,
                        const Destination *destination, Sender **out, Error *err)
{
    StrMap config = destination->config, credentials = destination->credentials;
    Str server = strmap_get(config, STR("server_url"));
    if (str_contains(server, STR("://")))
        return fail(err, ERR_INVALID, "config.server_url must be host:port, with no scheme");

    Arena scratch = {0};
    Str url = rabbit_url(&scratch, str_eq(strmap_get(config, STR("tls")), STR("true")),
                         strmap_get(credentials, STR("username")),
                         strmap_get(credentials, STR("password")), server);
    RabbitSender *sender = new_sender(outbound, url, strmap_get(config, STR("exchange")), err);
    arena_release(&scratch);
    if (!sender)
        return fail_within(err, "config.server_url and the credentials");
    sender->destination = destination;
    sender->settings = context->settings;
    *out = &sender->sender;
    return true;
}

bool rabbitmq_sink_open(const OperatorEventSettings *settings, const Outbound *outbound,
                        Sender **out, Error *err)
{
    Str exchange = settings->rabbitmq.exchange;
    /* With an empty routing key, the default exchange leads nowhere. */
    if (exchange.len == 0 || exchange.len > UINT8_MAX)
        return fail(err, ERR_INVALID,
                    "OPERATOR_EVENTS_RABBITMQ_EXCHANGE must name an exchange, in 1 to 255 bytes");
    RabbitSender *sender = new_sender(outbound, settings->rabbitmq.server_url, exchange, err);
    if (!sender)
        return fail_within(err, "OPERATOR_EVENTS_RABBITMQ_SERVER_URL");
    *out = &sender->sender;
    return true;
}

/* Like Outpost, this takes any server without white space. If it is none, the attempts say so. */
static bool configure(const TypeContext *context, Revision *revision, Error *err)
{
    Str server = strmap_get(revision->config, STR("server_url"));
    Url url;
    if (!revision_changes(revision, "server_url") || str_contains(server, STR("://")) ||
        !url_parse(revision->arena, ARENA_CONCAT(revision->arena, STR("http://"), server), &url))
        return true;
    return type_check_host(context, "config", "server_url", url.host, err);
}

static void complete_view(Arena *arena, const Destination *destination, DestinationView *view)
{
    Buf target = {0};
    buf_add(&target, strmap_get(destination->config, STR("exchange")));
    buf_add(&target, STR(" -> "));
    for (size_t i = 0; i < destination->topics.count; i++)
        buf_printf(&target, "%s%.*s", i ? ", " : "", STR_ARG(destination->topics.items[i]));
    view->target = buf_finish(&target, arena);
}

const DestinationType rabbitmq_type = {
    .name = "rabbitmq",
    .config_fields = config_fields,
    .credential_fields = credential_fields,
    .description = &description,
    .configure = configure,
    .view = complete_view,
    .open = open_sender,
};
