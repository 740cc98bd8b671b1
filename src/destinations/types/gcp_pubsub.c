/* The `gcp_pubsub` destination type, and the operator's Pub/Sub sink. */
#include "base/encoding.h"
#include "base/json_writer.h"
#include "brokers/google/pubsub.h"
#include "brokers/google/service_account.h"
#include "destinations/batcher.h"
#include "destinations/metadata.h"
#include "destinations/rules.h"
#include "destinations/sinks.h"
#include "destinations/type.h"

#define KEY_PROJECT "project_id"
#define KEY_TOPIC "topic"
#define KEY_ENDPOINT "endpoint"
#define KEY_ACCOUNT "service_account_json"

/* Pub/Sub's limits. */
#define MAX_NAME_BYTES 255
#define MAX_MESSAGES 1000
#define MAX_DATA_BYTES 10000000
#define MAX_ATTRIBUTES 100
#define MAX_ATTRIBUTE_KEY_BYTES 256
#define MAX_ATTRIBUTE_VALUE_BYTES 1024

#define MAX_BATCH_BYTES MIB(1)
#define MAX_REFUSAL_BYTES KIB(16)
#define MAX_MESSAGE_ID_BYTES 128

static const Field config_fields[] = {
    {
        .key = KEY_PROJECT,
        .label = "Project ID",
        .description = "The Google Cloud project that the topic belongs to.",
        .required = true,
        .max_bytes = MAX_NAME_BYTES,
    },
    {
        .key = KEY_TOPIC,
        .label = "Topic",
        .description = "Its short name, without \"projects/…/topics/\".",
        .required = true,
        .max_bytes = MAX_NAME_BYTES,
    },
    {
        .key = KEY_ENDPOINT,
        .label = "Emulator",
        .description = "The host:port of an emulator, to use in place of Google's service.",
        .is_custom_endpoint = true,
        .max_bytes = KIB(1),
    },
    {0},
};

static const Field credential_fields[] = {
    {
        .key = KEY_ACCOUNT,
        .label = "Service account key",
        .description = "The whole of its JSON file.",
        .required = true,
        .sensitive = true,
        .max_bytes = KIB(16),
    },
    {0},
};

static const TypeDescription description = {
    .folder = "gcp_pubsub",
    .label = "GCP Pub/Sub",
    .description = "Messages on a Google Cloud Pub/Sub topic.",
    .icon = ICON("M8 8V2M8 8l-5.5 4M8 8l5.5 4M6.5 2h3M1.5 10.5l2 3M14.5 10.5l-2 3"),
    .instructions =
        "# Publishing to Pub/Sub\n\n"
        "1. Create a topic, and a subscription to it: a topic with none discards messages.\n"
        "2. Create a service account, and give it `roles/pubsub.publisher` on that topic.\n"
        "3. Add a JSON key to the account, and paste the file's contents here.\n\n"
        "A message's data is the event's payload, and its attributes are the metadata. An event "
        "can arrive more than once. Use the `event-id` attribute to recognise a repeat.\n",
};

typedef struct {
    Sender sender;
    Batcher batcher;
    PubSub *topic;
    PubSubResource names;
    const Destination *destination; /* NULL for the sink. */
    const DestinationSettings *settings;
} Publisher;

/* It lives in its batch's arena. */
typedef struct {
    PubSubCall call;
    BatchPart part;
} Publish;

static Publisher *publisher_of(const Batch *batch)
{
    return CONTAINER_OF(batch->batcher, Publisher, batcher);
}

static SendStatus status_of(const GoogleFailure *failure)
{
    if (failure->kind == GOOGLE_UNREACHED)
        return send_status_of_outcome(failure->outcome);
    if (failure->kind == GOOGLE_THROTTLED)
        return SEND_THROTTLED;
    return google_failure_is_passing(failure) ? SEND_UNREACHABLE : SEND_REFUSED;
}

static SendResult result_of_failure(Arena *arena, const GoogleFailure *failure)
{
    SendResult result = send_result_failure(arena, status_of(failure), failure->cause);
    result.retry_after = failure->retry_after;
    return result;
}

static SendResult result_of_id(Arena *arena, const PubSubResource *names, Str id)
{
    if (!id.len || id.len > MAX_MESSAGE_ID_BYTES)
        return send_result_error(arena, STR("the answer has no id for the message"));
    JsonOut data = json_new_object(arena);
    json_add_str(data, "message_id", id);
    json_add_str(data, "project", names->project);
    json_add_str(data, "topic", names->name);
    return send_result_ok(json_write(data));
}

static void on_published(PubSubCall *call)
{
    BatchPart part = CONTAINER_OF(call, Publish, call)->part;
    /* Pub/Sub refuses a whole call for one message, such as one that breaks the topic's schema. */
    if (call->failure.kind == GOOGLE_INVALID && batch_split(part))
        return;
    Json *ids = json_field(call->reply, "messageIds");
    bool has_every_id = yyjson_arr_size(ids) == part.count;
    for (size_t i = 0; i < part.count; i++) {
        Message *message = part.items[i].message;
        Str id = json_str(has_every_id ? yyjson_arr_get(ids, i) : NULL);
        message->result = call->reply
                              ? result_of_id(message->arena, &publisher_of(part.batch)->names, id)
                              : result_of_failure(message->arena, &call->failure);
    }
    batch_settle(part);
}

static void send_part(BatchPart part)
{
    Publish *publish = ARENA_NEW(&part.batch->arena, Publish);
    publish->part = part;
    publish->call = (PubSubCall){
        .arena = &part.batch->arena,
        .verb = "publish",
        .body = batch_join(part, STR("{\"messages\":["), STR("]}")),
        .deadline = part.batch->deadline,
        .max_reply_bytes = MAX_REFUSAL_BYTES + part.count * MAX_MESSAGE_ID_BYTES,
        .done = on_published,
    };
    pubsub_call(publisher_of(part.batch)->topic, &publish->call);
}

static bool check_limits(Str data, StrMap attributes, Error *err)
{
    if (data.len > MAX_DATA_BYTES)
        return fail(err, ERR_TOO_LARGE, "the event is too large: %zu bytes, and Pub/Sub takes %d",
                    data.len, MAX_DATA_BYTES);
    if (attributes.count > MAX_ATTRIBUTES)
        return fail(err, ERR_TOO_LARGE, "the metadata has %zu entries, and Pub/Sub takes %d",
                    attributes.count, MAX_ATTRIBUTES);
    for (size_t i = 0; i < attributes.count; i++) {
        const StrPair *pair = &attributes.pairs[i];
        if (pair->key.len > MAX_ATTRIBUTE_KEY_BYTES)
            return fail(err, ERR_TOO_LARGE, "a metadata key is over Pub/Sub's limit of %d bytes",
                        MAX_ATTRIBUTE_KEY_BYTES);
        if (pair->value.len > MAX_ATTRIBUTE_VALUE_BYTES)
            return fail(err, ERR_TOO_LARGE, "metadata \"%.*s\" is over Pub/Sub's limit of %d bytes",
                        STR_ARG(pair->key), MAX_ATTRIBUTE_VALUE_BYTES);
    }
    return true;
}

static void send_message(Sender *base, Message *message)
{
    Publisher *publisher = CONTAINER_OF(base, Publisher, sender);
    Arena *arena = message->arena;
    Str data = message->event->data;
    StrMap attributes = {0};
    if (publisher->destination)
        attributes = metadata_of(message, publisher->destination, publisher->settings);

    Error err;
    if (!check_limits(data, attributes, &err)) {
        send_refuse(message, str_from(err.message));
        return;
    }
    Str entry = ARENA_CONCAT(arena, STR("{\"attributes\":"), json_from_strmap(arena, attributes),
                             STR(",\"data\":\""), base64_encode(arena, data), STR("\"}"));
    batcher_add(&publisher->batcher, message, entry, entry.len);
}

static void close_publisher(Sender *base)
{
    Publisher *publisher = CONTAINER_OF(base, Publisher, sender);
    pubsub_free(publisher->topic);
    batcher_free(&publisher->batcher);
    free(publisher);
}

static Sender *start_publisher(Publisher parts, Loop *loop)
{
    Publisher *publisher = NEW(Publisher);
    *publisher = parts;
    publisher->sender = (Sender){.send = send_message, .close = close_publisher};
    publisher->batcher =
        (Batcher){.max_count = MAX_MESSAGES, .max_bytes = MAX_BATCH_BYTES, .send = send_part};
    batcher_init(&publisher->batcher, loop);
    return &publisher->sender;
}

static PubSubResource topic_of(const Destination *destination)
{
    return (PubSubResource){PUBSUB_TOPIC, strmap_get(destination->config, STR(KEY_PROJECT)),
                            strmap_get(destination->config, STR(KEY_TOPIC))};
}

static bool open_sender(const TypeContext *context, const Outbound *outbound,
                        const Destination *destination, Sender **out, Error *err)
{
    Publisher parts = {
        .names = topic_of(destination), .destination = destination, .settings = context->settings};
    if (!pubsub_open_for_tenant(outbound, destination->tenant_id, parts.names,
                                strmap_get(destination->config, STR(KEY_ENDPOINT)),
                                strmap_get(destination->credentials, STR(KEY_ACCOUNT)),
                                &parts.topic, err))
        return false;
    *out = start_publisher(parts, outbound->loop);
    return true;
}

bool pubsub_sink_open(const OperatorEventSettings *settings, const Outbound *outbound, Sender **out,
                      Error *err)
{
    const PubSubSettings *pubsub = &settings->pubsub;
    if (!pubsub->topic.len)
        return fail(err, ERR_INVALID,
                    "OPERATOR_EVENTS_GCP_PUBSUB_TOPIC_ID is required for Pub/Sub");
    Publisher parts = {.names = {PUBSUB_TOPIC, pubsub->project, pubsub->topic}};
    if (!pubsub_open_for_operator(outbound, parts.names, pubsub->credentials,
                                  "OPERATOR_EVENTS_GCP_PUBSUB_CREDENTIALS", &parts.topic, err))
        return false;
    *out = start_publisher(parts, outbound->loop);
    return true;
}

static bool check_endpoint(const TypeContext *context, const Revision *revision, Str endpoint,
                           Error *err)
{
    Url url;
    if (!pubsub_parse_emulator(revision->arena, endpoint, &url))
        return fail_rule(err, "config", KEY_ENDPOINT, "pattern");
    return !revision_changes(revision, KEY_ENDPOINT) ||
           type_check_host(context, "config", KEY_ENDPOINT, url.host, err);
}

static bool check_token_url(const TypeContext *context, Arena *arena, Str text, Error *err)
{
    Url url;
    Error refusal = {0};
    if (!url_parse(arena, text, &url))
        return fail_rule(err, "credentials", KEY_ACCOUNT, "token_uri");
    if (str_eq(text, STR(GOOGLE_TOKEN_URL)) ||
        address_guard_allows_host(context->rules->guard, url.host, &refusal))
        return true;
    return fail_field(err, "credentials." KEY_ACCOUNT " has a token_uri that is not allowed: %s",
                      refusal.message);
}

/* As in Outpost, the private key is not looked at until the first attempt. */
static bool check_account(const TypeContext *context, const Revision *revision, Error *err)
{
    Str text = strmap_get(revision->credentials, STR(KEY_ACCOUNT));
    Json *file;
    Error syntax = {0};
    if (!json_parse(revision->arena, text, &file, &syntax) || !yyjson_is_obj(file))
        return fail_rule(err, "credentials", KEY_ACCOUNT, "format");
    if (!json_field(file, "type"))
        return fail_rule(err, "credentials", KEY_ACCOUNT, "missing_type");
    if (!service_account_has_its_type(file))
        return fail_rule(err, "credentials", KEY_ACCOUNT, "invalid");

    const Destination *before = revision->before;
    return (before && str_eq(text, strmap_get(before->credentials, STR(KEY_ACCOUNT)))) ||
           check_token_url(context, revision->arena, service_account_token_url(file), err);
}

static bool configure(const TypeContext *context, Revision *revision, Error *err)
{
    Str endpoint = strmap_get(revision->config, STR(KEY_ENDPOINT));
    return endpoint.len ? check_endpoint(context, revision, endpoint, err)
                        : check_account(context, revision, err);
}

static void complete_view(Arena *arena, const Destination *destination, DestinationView *view)
{
    PubSubResource topic = topic_of(destination);
    view->target = ARENA_CONCAT(arena, topic.project, STR("/"), topic.name);
    view->target_url = ARENA_CONCAT(
        arena, STR("https://console.cloud.google.com/cloudpubsub/topic/detail/"),
        percent_encode(arena, topic.name), STR("?project="), percent_encode(arena, topic.project));
}

const DestinationType gcp_pubsub_type = {
    .name = "gcp_pubsub",
    .config_fields = config_fields,
    .credential_fields = credential_fields,
    .description = &description,
    .configure = configure,
    .view = complete_view,
    .open = open_sender,
};
