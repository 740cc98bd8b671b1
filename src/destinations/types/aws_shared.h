/* aws_shared.h: what the four types for AWS have in common: fields, failures, and batch calls. */
#pragma once

#include "base/json_writer.h"
#include "brokers/aws/client.h"
#include "destinations/batcher.h"
#include "destinations/type.h"

#define AWS_URL_PATTERN "^https?:\\/\\/[^\\s]+$"
#define AWS_MAX_URL_BYTES KIB(2)

#define AWS_REGION_FIELD(what)                                                 \
    {                                                                          \
        .key = "region", .label = "Region", .required = true, .max_bytes = 63, \
        .description = "Where " what " is, such as us-east-1.",                \
        .pattern = "^[a-z]{2,4}(-[a-z]+)+-[0-9]+$",                            \
    }
#define AWS_ENDPOINT_FIELD(text)                                                              \
    {                                                                                         \
        .key = "endpoint", .label = (text), .is_custom_endpoint = true,                       \
        .description = "A URL to use in place of AWS's own.", .max_bytes = AWS_MAX_URL_BYTES, \
        .pattern = AWS_URL_PATTERN,                                                           \
    }
#define AWS_INSTRUCTIONS(title, make_target, permission, what_arrives)                     \
    "# Sending to " title "\n\n"                                                           \
    "1. " make_target "\n"                                                                 \
    "2. In IAM, create a user whose only permission is `" permission "` on it.\n"          \
    "3. Create an access key for that user, and enter it here.\n\n" what_arrives "\n\n"    \
    "An event can arrive more than once. Use `event-id`, in its metadata, to recognise a " \
    "repeat.\n"

extern const Field aws_credential_fields[];

Str aws_config(const Destination *destination, const char *key);

/* A client that signs with the destination's own keys, and never with any others. An empty endpoint
 * means the region's own. */
MUST_USE bool aws_tenant_client(Arena *arena, const Outbound *outbound,
                                const Destination *destination, const AwsService *service,
                                Str region, Str endpoint, AwsClient *client, Error *err);
/* The same, for the destination's `region` and `endpoint`. */
MUST_USE bool aws_regional_client(Arena *arena, const Outbound *outbound,
                                  const Destination *destination, const AwsService *service,
                                  AwsClient *client, Error *err);
/* The destination's region, which may have been stored under other rules. */
MUST_USE bool aws_read_region(const Destination *destination, Str *region, Error *err);

SendResult aws_send_result(Arena *arena, const AwsFailure *failure);

typedef struct AwsBatchSender AwsBatchSender;

/* How a service takes several messages in one call. */
typedef struct {
    const char *action;
    size_t max_count, max_bytes;
    bool numbers_entries; /* Each entry is given its index as its "Id". */
    /* Reads the reply's entry at `index`, and gives the message the result that a success has. */
    AwsFailure (*read_entry)(const AwsBatchSender *sender, const AwsCall *call, size_t index,
                             Message *message);
    SendResult (*result_of)(Arena *arena, const AwsFailure *failure);
} AwsBatchAction;

/* The first member of a type's own struct. Its send() gives each message to batcher_add(), with a
 * JSON object for its entry. */
struct AwsBatchSender {
    Sender sender;
    Arena arena; /* Holds this struct too. */
    AwsClient client;
    const AwsBatchAction *action;
    Str opening;
    Batcher batcher;
};

/* The request so far, with one more member begun: the list of entries. */
Str aws_batch_opening(JsonOut request, const char *list_name);
/* Once all else is filled in. It takes over the arena, and the client's credentials. */
Sender *aws_batch_sender_start(AwsBatchSender *sender, Arena *arena, Loop *loop);
/* For a reply that lists its entries in order. `proof` is the member that a success has. */
AwsFailure aws_listed_entry_failure(const AwsCall *call, Json *entry, const char *proof);
/* Empty if it is too long to be worth storing. */
Str aws_entry_text(Json *entry, const char *name);
