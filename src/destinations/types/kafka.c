/* The `kafka` destination type: one record per event, acknowledged by all replicas in sync. */
#include "base/buf.h"
#include "brokers/kafka/producer.h"
#include "destinations/key_template.h"
#include "destinations/metadata.h"
#include "destinations/rules.h"

#define KEY_BROKERS "brokers"
#define KEY_TOPIC "topic"
#define KEY_TLS "tls"
#define KEY_TEMPLATE "partition_key_template"
#define KEY_MECHANISM "sasl_mechanism"
#define KEY_USERNAME "username"
#define KEY_PASSWORD "password"

#define NO_LOGIN "none"
#define MAX_SEEDS 16

/* Each label but the last is also the name that SASL has for it. */
static const FieldOption mechanisms[] = {
    {"PLAIN", "plain"},
    {"SCRAM-SHA-256", "scram-sha-256"},
    {"SCRAM-SHA-512", "scram-sha-512"},
    {"None", NO_LOGIN},
    {0},
};

static const Field config_fields[] = {
    {
        .key = KEY_BROKERS,
        .label = "Brokers",
        .description = "One or more of the cluster's brokers as host:port, with commas between.",
        .required = true,
        .max_bytes = KIB(4),
    },
    {
        .key = KEY_TOPIC,
        .label = "Topic",
        .description = "Every event is written to this topic, which must exist.",
        .required = true,
        .max_bytes = 249,
        .pattern = "^[a-zA-Z0-9._-]+$",
    },
    {
        .key = KEY_TLS,
        .kind = FIELD_CHECKBOX,
        .label = "TLS",
        .description = "Without it, events and a PLAIN password can be read on the way.",
        .suggestion = "true",
    },
    {
        .key = KEY_TEMPLATE,
        .label = "Partition key",
        .description = "A JMESPath expression, such as data.customer_id. Events with the same key "
                       "share a partition. If it gives nothing, the key is the event's id.",
        .max_bytes = KEY_TEMPLATE_MAX_BYTES,
    },
    {
        .key = KEY_MECHANISM,
        .kind = FIELD_SELECT,
        .label = "SASL mechanism",
        .description = "How to log in to the brokers.",
        .required = true,
        .options = mechanisms,
    },
    {0},
};

static const Field credential_fields[] = {
    {
        .key = KEY_USERNAME,
        .label = "Username",
        .description = "Required unless the mechanism is None.",
        .max_bytes = KIB(1),
    },
    {
        .key = KEY_PASSWORD,
        .label = "Password",
        .description = "Required unless the mechanism is None.",
        .sensitive = true,
        .max_bytes = KIB(4),
    },
    {0},
};

static const TypeDescription description = {
    .folder = "kafka",
    .label = "Apache Kafka",
    .description = "Records in a Kafka topic of yours.",
    .icon = ICON("M2 4h12M2 8h8M2 12h10M5 2.5v3M8 6.5v3M4 10.5v3"),
    .instructions =
        "# Receiving events in Kafka\n\n"
        "1. Create a topic, and a user that may write to it.\n"
        "2. Make sure that every broker can be reached from outside your network, at the address "
        "that it advertises.\n"
        "3. Enter a broker or two, the topic and the user here.\n\n"
        "A record's value is the event's JSON, and its headers hold the metadata. An event can "
        "arrive more than once. Use the `event-id` header to recognise a repeat.\n",
};

/* Reading a destination. */

static bool read_seeds(Arena *arena, StrMap config, KafkaTarget *target, Error *err)
{
    KafkaAddress *seeds = NULL;
    size_t count = 0;
    for (Str rest = strmap_get(config, STR(KEY_BROKERS)); rest.len;) {
        Str entry = str_trim(str_cut(&rest, ','));
        KafkaAddress seed;
        if (!entry.len)
            continue;
        if (count == MAX_SEEDS)
            return fail_field(err, "config." KEY_BROKERS " must name at most %d", MAX_SEEDS);
        if (!kafka_address_parse(entry, &seed))
            return fail_rule(err, "config", KEY_BROKERS, "invalid");
        ARENA_APPEND(arena, seeds, count, seed);
    }
    target->seeds = seeds;
    target->seed_count = count;
    return count || fail_rule(err, "config", KEY_BROKERS, "invalid");
}

static bool read_credential(Arena *arena, StrMap credentials, const char *key, const char **out,
                            Error *err)
{
    Str value = strmap_get(credentials, str_from(key));
    *out = arena_copy(arena, value).ptr;
    if (!value.len)
        return fail_rule(err, "credentials", key, "required");
    return strlen(*out) == value.len || fail_rule(err, "credentials", key, "invalid");
}

static bool read_login(Arena *arena, StrMap config, StrMap credentials, KafkaTarget *target,
                       Error *err)
{
    Str chosen = strmap_get(config, STR(KEY_MECHANISM));
    if (str_eq(chosen, STR(NO_LOGIN)))
        return true;
    for (const FieldOption *option = mechanisms; option->value; option++)
        if (str_eq(chosen, str_from(option->value)))
            target->mechanism = option->label;
    bool ok = target->mechanism || fail_rule(err, "config", KEY_MECHANISM, "invalid");
    ok &= read_credential(arena, credentials, KEY_USERNAME, &target->username, err);
    ok &= read_credential(arena, credentials, KEY_PASSWORD, &target->password, err);
    return ok;
}

static bool read_target(Arena *arena, StrMap config, StrMap credentials, KafkaTarget *target,
                        Error *err)
{
    *target = (KafkaTarget){
        .uses_tls = str_eq(strmap_get(config, STR(KEY_TLS)), STR("true")),
        .topic = arena_copy(arena, strmap_get(config, STR(KEY_TOPIC))).ptr,
    };
    bool ok = read_seeds(arena, config, target, err);
    ok &= read_login(arena, config, credentials, target, err);
    return ok;
}

static Str trim_entries(Arena *arena, Str list)
{
    Buf trimmed = {0};
    while (list.ptr) {
        buf_add(&trimmed, str_trim(str_cut(&list, ',')));
        if (list.ptr)
            buf_add_char(&trimmed, ',');
    }
    return buf_finish(&trimmed, arena);
}

/* Early notice only: every connection is judged again. So slow names do not hold up the reply. */
static bool check_seeds(const TypeContext *context, const KafkaTarget *target, Error *err)
{
    Micros deadline = clock_monotonic() + SECONDS(1);
    for (size_t i = 0; i < target->seed_count && clock_monotonic() < deadline; i++)
        if (!type_check_host(context, "config", KEY_BROKERS, str_from(target->seeds[i].host), err))
            return false;
    return true;
}

static bool configure(const TypeContext *context, Revision *revision, Error *err)
{
    Arena *arena = revision->arena;
    Str brokers = trim_entries(arena, strmap_get(revision->config, STR(KEY_BROKERS)));
    strmap_set(arena, &revision->config, STR(KEY_BROKERS), brokers);
    KafkaTarget target;
    return read_target(arena, revision->config, revision->credentials, &target, err) &&
           key_template_check(revision, KEY_TEMPLATE, err) &&
           (!revision_changes(revision, KEY_BROKERS) || check_seeds(context, &target, err));
}

static void complete_view(Arena *arena, const Destination *destination, DestinationView *view)
{
    Str first = {0};
    for (Str rest = strmap_get(destination->config, STR(KEY_BROKERS)); rest.len && !first.len;)
        first = str_cut(&rest, ',');
    view->target =
        ARENA_CONCAT(arena, first, STR(" / "), strmap_get(destination->config, STR(KEY_TOPIC)));
}

/* Sending. */

typedef struct {
    Sender base;
    Arena arena;
    const Destination *destination;
    const DestinationSettings *settings;
    const KeyTemplate *key_template;
    KafkaTarget target;
    KafkaProducer *producer;
} KafkaSender;

typedef struct {
    KafkaRecord record;
    Message *message;
} Parcel;

static void on_record_done(Op *op)
{
    static const SendStatus statuses[] = {
        [KAFKA_REFUSED] = SEND_REFUSED,
        [KAFKA_UNUSABLE] = SEND_UNREACHABLE,
        [KAFKA_UNAVAILABLE] = SEND_UNREACHABLE,
        [KAFKA_NOT_SENT] = SEND_POSTPONED,
    };
    Parcel *parcel = CONTAINER_OF(op, Parcel, record.op);
    const KafkaRecord *record = &parcel->record;
    Message *message = parcel->message;
    if (record->status == KAFKA_OK) {
        message->result = send_result_ok((Str){0});
    } else {
        message->result =
            send_result_failure(message->arena, statuses[record->status], record->cause);
        message->result.code = record->code;
    }
    message->op.resume(&message->op);
}

static KafkaContent content_of(const KafkaSender *sender, const Message *message)
{
    StrMap metadata = metadata_of(message, sender->destination, sender->settings);
    StrPair *headers = ARENA_ARRAY(message->arena, StrPair, 1 + metadata.count);
    headers[0] = (StrPair){STR("content-type"), STR("application/json")};
    memcpy(headers + 1, metadata.pairs, metadata.count * sizeof *headers);
    Str document = sender->key_template ? metadata_wrap(message, metadata) : (Str){0};
    return (KafkaContent){
        .key = key_template_partition_key(sender->key_template, document, message),
        .value = message->event->data,
        .headers = headers,
        .header_count = 1 + metadata.count,
    };
}

static void send_message(Sender *base, Message *message)
{
    KafkaSender *sender = CONTAINER_OF(base, KafkaSender, base);
    Parcel *parcel = ARENA_NEW(message->arena, Parcel);
    parcel->message = message;
    parcel->record = (KafkaRecord){
        .op.resume = on_record_done,
        .arena = message->arena,
        .content = content_of(sender, message),
        .timeout = message->timeout,
    };
    kafka_producer_send(sender->producer, &parcel->record);
}

static void close_sender(Sender *base)
{
    KafkaSender *sender = CONTAINER_OF(base, KafkaSender, base);
    if (sender->producer)
        kafka_producer_free(sender->producer);
    arena_release(&sender->arena);
    free(sender);
}

static bool open_sender(const TypeContext *context, const Outbound *outbound,
                        const Destination *destination, Sender **out, Error *err)
{
    KafkaSender *sender = NEW(KafkaSender);
    sender->base = (Sender){send_message, close_sender};
    sender->destination = destination;
    sender->settings = context->settings;
    Arena *arena = &sender->arena;
    Str template = strmap_get(destination->config, STR(KEY_TEMPLATE));
    if (!read_target(arena, destination->config, destination->credentials, &sender->target, err) ||
        !key_template_for_partitions(arena, template, &sender->key_template, err)) {
        close_sender(&sender->base);
        return false;
    }
    sender->target.tenant_id = destination->tenant_id;
    sender->producer = kafka_producer_new(outbound, &sender->target);
    *out = &sender->base;
    return true;
}

const DestinationType kafka_type = {
    .name = "kafka",
    .config_fields = config_fields,
    .credential_fields = credential_fields,
    .description = &description,
    .configure = configure,
    .view = complete_view,
    .open = open_sender,
};
