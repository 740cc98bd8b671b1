#include "brokers/kafka/metadata.h"

#include "brokers/kafka/target.h"

#define MAX_BROKERS 4096
#define MAX_PARTITIONS 2048
#define MAX_REPLICAS 256

typedef struct {
    int32_t id;
    Str host;
    int32_t port;
    Str encoded;
} Broker;

typedef struct {
    int32_t ids[KAFKA_MAX_LEADERS];
    size_t count;
} Leaders;

static bool has_id(const int32_t *ids, size_t count, int32_t id)
{
    for (size_t i = 0; i < count; i++)
        if (ids[i] == id)
            return true;
    return false;
}

static bool add_id(int32_t ids[KAFKA_MAX_LEADERS], size_t *count, int32_t id, Error *err)
{
    if (has_id(ids, *count, id))
        return true;
    if (*count == KAFKA_MAX_LEADERS)
        return fail(err, ERR_TOO_LARGE, "the topic is led by more than %d brokers",
                    KAFKA_MAX_LEADERS);
    ids[(*count)++] = id;
    return true;
}

static Broker read_broker(WireReader *reader, int version)
{
    Str start = reader->rest;
    Broker broker;
    broker.id = wire_read_int32(reader);
    broker.host = wire_read_string(reader);
    broker.port = wire_read_int32(reader);
    if (version >= 1)
        wire_read_string(reader); /* Its rack. */
    broker.encoded = wire_read_since(reader, start);
    return broker;
}

static void skip_id_list(WireReader *reader)
{
    wire_read_bytes(reader, wire_read_count(reader, MAX_REPLICAS) * sizeof(int32_t));
}

static bool read_topic(WireReader *reader, int version, Str name, Leaders *leaders, Error *err)
{
    wire_read_error(reader);
    if (!str_eq(wire_read_string(reader), name))
        return fail(err, ERR_INVALID, "it describes a topic that was not asked for");
    if (version >= 1)
        wire_read_bytes(reader, 1); /* Whether it is internal. */
    size_t partitions = wire_read_count(reader, INT32_MAX);
    if (partitions > MAX_PARTITIONS)
        return fail(err, ERR_TOO_LARGE, "the topic has more than %d partitions", MAX_PARTITIONS);

    for (size_t i = 0; i < partitions && !reader->is_broken; i++) {
        wire_read_error(reader);
        wire_read_count(reader, partitions - 1); /* Its number. */
        int32_t leader = wire_read_int32(reader);
        skip_id_list(reader); /* The replicas, */
        skip_id_list(reader); /* and those in sync. */
        if (leader >= 0 && !add_id(leaders->ids, &leaders->count, leader, err))
            return false;
    }
    return true;
}

/* Reads all that follows the brokers. */
static bool find_leaders(WireReader *reader, int version, Str topic, Leaders *leaders, Error *err)
{
    if (version >= 2)
        wire_read_string(reader); /* The cluster's id. */
    if (version >= 1)
        wire_read_int32(reader); /* Its controller. */
    if (wire_read_count(reader, 1) && !read_topic(reader, version, topic, leaders, err))
        return false;
    return !reader->is_broken || fail(err, ERR_INVALID, "its metadata is malformed");
}

static bool add_broker(KafkaLedger *ledger, const Broker *broker, Buf *out, Error *err)
{
    KafkaAddress address;
    if (broker->id < 0 || !kafka_address_make(broker->host, broker->port, &address))
        return fail(err, ERR_INVALID,
                    "it names a broker by no valid address; check advertised.listeners");
    buf_add(out, broker->encoded);
    return add_id(ledger->broker_ids, &ledger->broker_count, broker->id, err);
}

bool kafka_metadata_filter(KafkaLedger *ledger, int version, Str body, Buf *out, Error *err)
{
    if (version > KAFKA_METADATA_VERSION)
        return fail(err, ERR_UNSUPPORTED, "its metadata is in too new a form");
    WireReader reader = {.rest = body};
    if (version >= 3)
        buf_add(out, wire_read_bytes(&reader, sizeof(int32_t))); /* The throttle time. */
    size_t count = wire_read_count(&reader, MAX_BROKERS);
    WireReader brokers = reader;
    for (size_t i = 0; i < count; i++)
        read_broker(&reader, version);
    Str after_brokers = reader.rest;
    Leaders leaders = {0};
    if (!find_leaders(&reader, version, ledger->topic, &leaders, err))
        return false;

    size_t count_at = out->len;
    int32_t kept = 0;
    wire_add_int32(out, 0);
    for (size_t i = 0; i < count; i++) {
        Broker broker = read_broker(&brokers, version);
        /* librdkafka takes a reply with no broker at all for a fault. */
        if (leaders.count ? !has_id(leaders.ids, leaders.count, broker.id) : i > 0)
            continue;
        if (!add_broker(ledger, &broker, out, err))
            return false;
        kept++;
    }
    wire_set_int32(out, count_at, kept);
    buf_add(out, wire_read_since(&reader, after_brokers));
    return true;
}
