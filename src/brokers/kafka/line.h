/* line.h: a connection to one broker: past the guard, through any proxies, under the same TLS as
 * every other outbound connection, and logged in. Threads: one loop's thread only. */
#pragma once

#include "brokers/kafka/login.h"
#include "brokers/kafka/stretcher.h"
#include "net/client/outbound.h"
#include "net/client/tunnel.h"

/* Between deadlines that must come in order: the inner one knows more of what went wrong. */
#define KAFKA_DEADLINE_GAP (2 * TIMER_SLACK)

/* What the lines to one cluster share. */
typedef struct {
    const Outbound *outbound;
    const KafkaTarget *target;
    ScramKey key; /* The latest. */
} KafkaAccess;

typedef struct KafkaLine KafkaLine;

/* Embedded in its owner, who fills in the first four. Either function may close the line. */
struct KafkaLine {
    KafkaAccess *access;
    KafkaAddress broker;
    void (*on_ready)(KafkaLine *line); /* Once it is open: reading or writing may get further. */
    void (*on_failure)(KafkaLine *line, KafkaFailure failure); /* It could not be opened. */

    enum { LINE_CLOSED, LINE_CONNECTING, LINE_SHAKING_HANDS, LINE_LOGGING_IN, LINE_OPEN } state;
    Transport *transport;

    Arena arena;
    Timer deadline;
    Tunnel *tunnel;
    int fd;
    KafkaLogin login;
    Outgoing request;
    Stretcher *stretcher;
};

void kafka_line_open(KafkaLine *line, Micros timeout);
/* At any time. What has not left this machine yet never will. It may then be opened again. */
void kafka_line_close(KafkaLine *line);
