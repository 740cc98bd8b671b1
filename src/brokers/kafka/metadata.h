/* metadata.h: checks a Metadata reply, and leaves in it only the brokers that lead a partition of
 * the topic, since librdkafka starts a thread for each one that it hears of. Pure. */
#pragma once

#include "base/error.h"
#include "brokers/kafka/wire.h"

#define KAFKA_METADATA_VERSION 4 /* The newest that is understood here. */
#define KAFKA_MAX_LEADERS 100

/* What one client has been told, over all its connections. Starts zeroed but for the topic. */
typedef struct {
    Str topic;
    int32_t broker_ids[KAFKA_MAX_LEADERS];
    size_t broker_count;
    size_t produce_requests; /* How many have set out. */
} KafkaLedger;

/* Adds the body that librdkafka is to see to *out, and its brokers to the ledger. */
MUST_USE bool kafka_metadata_filter(KafkaLedger *ledger, int version, Str body, Buf *out,
                                    Error *err);
