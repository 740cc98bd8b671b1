/* target.h: a topic, the cluster that has it, and how to log in there. Pure. */
#pragma once

#include "base/str.h"

#define KAFKA_MAX_HOST_BYTES 240 /* librdkafka cuts longer ones short. */

typedef struct {
    char host[KAFKA_MAX_HOST_BYTES + 1]; /* IPv6 without its brackets. */
    int port;
} KafkaAddress;

typedef struct {
    Str tenant_id;
    const KafkaAddress *seeds; /* The brokers to ask first. They name the others. */
    size_t seed_count;
    bool uses_tls;
    const char *mechanism; /* As SASL spells it, or NULL for no login. */
    const char *username, *password;
    const char *topic;
} KafkaTarget;

/* False unless the host is an IP address or looks like a name, and the port is in range. */
MUST_USE bool kafka_address_make(Str host, int64_t port, KafkaAddress *address);
/* From host, host:port or [host]:port. */
MUST_USE bool kafka_address_parse(Str text, KafkaAddress *address);
