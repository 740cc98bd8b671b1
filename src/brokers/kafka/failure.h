/* failure.h: why a record was not acknowledged, as an attempt's code and in plain words. Pure. */
#pragma once

#include "brokers/kafka/target.h"
#include "net/client/http_client.h"

#include <librdkafka/rdkafka.h>

typedef enum {
    KAFKA_OK,
    KAFKA_REFUSED,     /* The record or the address would be refused again. */
    KAFKA_UNUSABLE,    /* No connection will work until someone changes something. */
    KAFKA_UNAVAILABLE, /* The cluster is out of reach, slow or unwell. */
    KAFKA_NOT_SENT,    /* For a reason on our side. */
} KafkaStatus;

/* A zeroed one means that nothing failed. */
typedef struct {
    KafkaStatus status;
    const char *code;
    char cause[448];
} KafkaFailure;

#define KAFKA_CODE_AUTH "auth_failed"
#define KAFKA_CODE_TIMEOUT "timeout"
#define KAFKA_CODE_TLS "tls_error"
#define KAFKA_CODE_OTHER "kafka_error"

KafkaFailure kafka_failure(KafkaStatus status, const char *code, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* The same, with the broker's address before the cause. */
KafkaFailure kafka_failure_at(const KafkaAddress *broker, KafkaFailure failure);
KafkaFailure kafka_failure_to_connect(const HttpResponse *failure);
KafkaFailure kafka_failure_out_of_descriptors(void);
KafkaFailure kafka_failure_of_report(const KafkaTarget *target, rd_kafka_resp_err_t error,
                                     size_t payload_bytes);

bool kafka_error_is_about_size(rd_kafka_resp_err_t error);
