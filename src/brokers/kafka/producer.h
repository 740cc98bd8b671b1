/* producer.h: writes records to one topic, and reports each when all replicas in sync have it.
 *
 *     producer ─► client ─► librdkafka's threads ─► socket pair ─► relay ─► line ─► broker
 *
 * librdkafka speaks the protocol, but the connections are the loop's. So they pass the guard and
 * the proxies, replies are checked before it parses them, and giving up cuts them at once. A
 * producer has a client only after a broker has answered, and while its loop's quota of threads
 * allows. Threads: one loop's thread only. No call blocks. */
#pragma once

#include "brokers/kafka/failure.h"
#include "brokers/kafka/handle.h"
#include "net/client/outbound.h"

typedef struct KafkaProducer KafkaProducer;

/* The caller fills in the first four, and keeps it and its content alive until op resumes. */
typedef struct {
    Op op; /* Resumed on the producer's loop. Its home is ignored. */
    Arena *arena;
    KafkaContent content;
    Micros timeout; /* The same for all of a producer's records. */

    KafkaStatus status;
    Str code, cause; /* Unless KAFKA_OK. */

    Micros arrived;
    size_t earlier_requests;
} KafkaRecord;

/* Borrows both. */
KafkaProducer *kafka_producer_new(const Outbound *outbound, const KafkaTarget *target);
/* Records in progress are dropped, and not touched. With none, also from inside a record's Op. */
void kafka_producer_free(KafkaProducer *producer);
/* Once a record has failed, nothing more of it is sent. */
void kafka_producer_send(KafkaProducer *producer, KafkaRecord *record);
