/* What a vendor answers to a batch of deliveries. The first line names the destination's type. */
#include "scripted_http.h"
#include "target.h"

#include "base/json.h"
#include "destinations/registry.h"

#define BATCH 2
#define HEX_ID "0123456789abcdef0123456789abcdef"

FUZZ_SEEDS(
    STR_INIT("aws_sqs\n{\"Successful\":[{\"Id\":\"0\",\"MessageId\":\"m\"}],"
             "\"Failed\":[{\"Id\":\"1\",\"Code\":\"InternalError\",\"Message\":\"n\\u00f6\"}]}"),
    STR_INIT("aws_kinesis\n{\"Records\":[{\"ShardId\":\"s\",\"SequenceNumber\":\"1\"},"
             "{\"ErrorCode\":\"ProvisionedThroughputExceededException\",\"ErrorMessage\":\"m\"}]}"),
    STR_INIT("aws_eventbridge\n{\"Entries\":[{\"EventId\":\"e\"},"
             "{\"ErrorCode\":\"ThrottlingException\",\"ErrorMessage\":\"m\"}]}"),
    STR_INIT("gcp_pubsub\n{\"messageIds\":[\"1\",\"2\"]}"),
    STR_INIT("gcp_pubsub\n400 {\"error\":{\"status\":\"INVALID_ARGUMENT\"}}\n"
             "{\"messageIds\":[\"1\"]}\n403 {\"error\":{\"message\":\"n\\u00f6\"}}"),
    STR_INIT("cloudflare_queues\n{\"success\":true,\"errors\":[],\"result\":null}"));

/* Each type takes the keys that it knows. */
static const char config[] =
    "{\"queue_url\":\"http://vendor.invalid/1/q\",\"endpoint\":\"http://vendor.invalid\","
    "\"region\":\"us-east-1\",\"stream_name\":\"s\",\"project_id\":\"p\",\"topic\":\"topic\","
    "\"account_id\":\"" HEX_ID "\",\"queue_id\":\"" HEX_ID "\"}";
static const char credentials[] = "{\"key\":\"dummy\",\"secret\":\"wJalr\",\"api_token\":\"wJalr\","
                                  "\"service_account_json\":\"{}\"}";
static const Event event = {.id = STR_INIT("e"), .topic = STR_INIT("t"), .data = STR_INIT("{}")};

typedef struct Batch Batch;

typedef struct {
    Message message;
    Batch *batch;
    bool has_ended;
} Sent;

struct Batch {
    Caller caller;
    Arena *arena;
    Destination destination;
    Sender *sender;
    Sent sent[BATCH];
    size_t delivered;
};

static const Registry *the_registry(void)
{
    static Arena arena;
    static Settings settings;
    static const Registry *registry;
    if (!registry) {
        settings_defaults(&settings);
        settings.destinations.allow_custom_endpoints = true;
        HOLDS(registry_new(&arena, &settings, &scripted_rules, &registry, &(Error){0}));
    }
    return registry;
}

static void check_result(Op *op)
{
    Sent *sent = CONTAINER_OF(op, Sent, message.op);
    const SendResult *result = &sent->message.result;
    HOLDS(!sent->has_ended);
    sent->has_ended = true;
    sent->batch->delivered += result->status == SEND_DELIVERED;

    HOLDS(result->code.len && is_text(result->code) && result->retry_after >= 0);
    HOLDS(is_text(result->cause) && (result->status == SEND_DELIVERED) == !result->cause.len);
    Json *data;
    if (result->response_data.len)
        HOLDS(json_parse(sent->batch->arena, result->response_data, &data, &(Error){0}) &&
              yyjson_is_obj(data));
}

static void send_all(Caller *caller, const Outbound *outbound)
{
    Batch *batch = CONTAINER_OF(caller, Batch, caller);
    HOLDS(registry_open_sender(the_registry(), outbound, &batch->destination, &batch->sender,
                               &(Error){0}));
    for (size_t i = 0; i < BATCH; i++) {
        batch->sent[i] = (Sent){{{.home = outbound->loop, .resume = check_result},
                                 batch->arena,
                                 &event,
                                 .timeout = HOURS(1)},
                                .batch = batch};
        batch->sender->send(batch->sender, &batch->sent[i].message);
    }
}

static void close_sender(Caller *caller)
{
    Sender *sender = CONTAINER_OF(caller, Batch, caller)->sender;
    sender->close(sender);
}

static StrMap map_of(Arena *arena, const char *json)
{
    return json_to_strmap(arena, json_parse_own(arena, str_from(json)));
}

static bool has_a_seed(Str type)
{
    for (size_t i = 0; i < fuzz_seeds.count; i++) {
        Str seed = fuzz_seeds.items[i];
        if (str_eq(str_cut(&seed, '\n'), type))
            return true;
    }
    return false;
}

bool fuzz_target(Arena *arena, Str input)
{
    Batch batch = {{.open = send_all, .close = close_sender},
                   arena,
                   .destination = {.type = str_cut(&input, '\n'),
                                   .config = map_of(arena, config),
                                   .credentials = map_of(arena, credentials)}};
    if (!has_a_seed(batch.destination.type))
        return false;
    run_script(&batch.caller, input);
    return batch.delivered > 0;
}
