#include "destinations/types/aws_shared.h"

#include "base/encoding.h"
#include "destinations/rules.h"

#define FIT_FOR_HEADER "^[^\\s]+$"

const Field aws_credential_fields[] = {
    {
        .key = "key",
        .label = "Access key id",
        .description = "Of an IAM user who may write there.",
        .required = true,
        .sensitive = true,
        .max_bytes = 256,
        .pattern = FIT_FOR_HEADER,
    },
    {
        .key = "secret",
        .label = "Secret access key",
        .description = "The secret that was shown when the key was made.",
        .required = true,
        .sensitive = true,
        .max_bytes = KIB(1),
    },
    {
        .key = "session",
        .label = "Session token",
        .description = "Only for temporary keys. Deliveries fail once it expires.",
        .sensitive = true,
        .max_bytes = KIB(16),
        .pattern = FIT_FOR_HEADER,
    },
    {0},
};

Str aws_config(const Destination *destination, const char *key)
{
    return strmap_get(destination->config, str_from(key));
}

bool aws_read_region(const Destination *destination, Str *region, Error *err)
{
    *region = aws_config(destination, "region");
    return aws_is_region(*region) || fail_rule(err, "config", "region", "pattern");
}

bool aws_tenant_client(Arena *arena, const Outbound *outbound, const Destination *destination,
                       const AwsService *service, Str region, Str endpoint, AwsClient *client,
                       Error *err)
{
    StrMap credentials = destination->credentials;
    *client = (AwsClient){
        .http = outbound->services,
        .service = service,
        .region = region,
        .owner = destination->tenant_id,
        .keys = {strmap_get(credentials, STR("key")), strmap_get(credentials, STR("secret")),
                 strmap_get(credentials, STR("session"))},
    };
    return aws_client_locate(client, arena, endpoint) ||
           fail_rule(err, "config", "endpoint", "pattern");
}

bool aws_regional_client(Arena *arena, const Outbound *outbound, const Destination *destination,
                         const AwsService *service, AwsClient *client, Error *err)
{
    Str region;
    return aws_read_region(destination, &region, err) &&
           aws_tenant_client(arena, outbound, destination, service, region,
                             aws_config(destination, "endpoint"), client, err);
}

static SendStatus status_of(const AwsFailure *failure)
{
    if (failure->fault == AWS_UNANSWERED)
        return send_status_of_outcome(failure->outcome);
    if (failure->fault == AWS_THROTTLED)
        return SEND_THROTTLED;
    return failure->fault == AWS_DOWN ? SEND_UNREACHABLE : SEND_REFUSED;
}

SendResult aws_send_result(Arena *arena, const AwsFailure *failure)
{
    return send_result_failure(arena, status_of(failure), failure->cause);
}

Str aws_entry_text(Json *entry, const char *name)
{
    enum { MAX_BYTES = 256 };
    Str text = json_str(yyjson_obj_get(entry, name));
    return text.len <= MAX_BYTES ? text : (Str){0};
}

AwsFailure aws_listed_entry_failure(const AwsCall *call, Json *entry, const char *proof)
{
    Str code = json_str(yyjson_obj_get(entry, "ErrorCode"));
    if (!code.len && aws_entry_text(entry, proof).len)
        return (AwsFailure){0};
    return aws_failure_of_entry(call->arena, &call->asked, code,
                                json_str(yyjson_obj_get(entry, "ErrorMessage")));
}

/* It lives in its batch's arena. */
typedef struct {
    AwsCall call;
    const AwsBatchSender *sender;
    BatchPart part;
} Shipment;

#define CLOSING "]}"

Str aws_batch_opening(JsonOut request, const char *list_name)
{
    json_add_array(request, list_name);
    Str opening = json_write(request);
    opening.len -= strlen(CLOSING);
    return opening;
}

static Str body_of(const AwsBatchSender *sender, BatchPart part)
{
    Arena *arena = &part.batch->arena;
    size_t count = 2 * part.count + 2;
    Str *pieces = ARENA_ARRAY(arena, Str, count);
    pieces[0] = sender->opening;
    for (size_t i = 0; i < part.count; i++) {
        Str before = i ? STR(",") : STR(""), entry = part.items[i].entry;
        if (sender->action->numbers_entries) {
            before = ARENA_CONCAT(arena, before, STR("{\"Id\":\""),
                                  decimal_encode(arena, (int64_t)i), STR("\","));
            entry = str_skip(entry, strlen("{"));
        }
        pieces[2 * i + 1] = before;
        pieces[2 * i + 2] = entry;
    }
    pieces[count - 1] = STR(CLOSING);
    return arena_join(arena, pieces, count);
}

static void on_reply(AwsCall *call)
{
    const Shipment *shipment = CONTAINER_OF(call, Shipment, call);
    const AwsBatchAction *action = shipment->sender->action;
    BatchPart part = shipment->part;
    /* AWS refuses a whole call for some faults of one entry, and then has taken none of them. */
    if (call->failure.fault == AWS_BAD_CONTENT && batch_split(part))
        return;
    for (size_t i = 0; i < part.count; i++) {
        Message *message = part.items[i].message;
        AwsFailure failure = call->failure;
        if (!failure.fault)
            failure = action->read_entry(shipment->sender, call, i, message);
        if (failure.fault)
            message->result = action->result_of(message->arena, &failure);
    }
    batch_settle(part);
}

static void send_part(BatchPart part)
{
    const AwsBatchSender *sender = CONTAINER_OF(part.batch->batcher, AwsBatchSender, batcher);
    Shipment *shipment = ARENA_NEW(&part.batch->arena, Shipment);
    *shipment = (Shipment){.sender = sender, .part = part};
    shipment->call = (AwsCall){
        .done = on_reply,
        .arena = &part.batch->arena,
        .action = sender->action->action,
        .body = body_of(sender, part),
        .timeout = batch_time_left(part.batch),
    };
    aws_call(&sender->client, &shipment->call);
}

static void close_sender(Sender *base)
{
    AwsBatchSender *sender = CONTAINER_OF(base, AwsBatchSender, sender);
    aws_credentials_close(sender->client.credentials); /* First: batches may be waiting on them. */
    batcher_free(&sender->batcher);
    arena_release(&sender->arena);
}

Sender *aws_batch_sender_start(AwsBatchSender *sender, Arena *arena, Loop *loop)
{
    sender->sender.close = close_sender;
    sender->arena = *arena;
    sender->batcher = (Batcher){.max_count = sender->action->max_count,
                                .max_bytes = sender->action->max_bytes,
                                .send = send_part};
    batcher_init(&sender->batcher, loop);
    return &sender->sender;
}
