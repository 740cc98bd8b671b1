/* postern/amqp.h: a RabbitMQ client with confirmed, delayed publishing. These are the blocking
 * calls; postern/amqp_async.h offers the same client on an event loop of yours.
 *
 * Threads:   each client has a thread of its own, which keeps the connection alive and calls the
 *            hooks in the options. Any number of threads may use one client at once. A hook must
 *            not call the client, and a client does not survive fork().
 * Ownership: what you pass in is never modified, nor needed once the call has returned. Consumers
 *            and deliveries are the client's, lent until you cancel or settle them.
 * Errors:    a call that fails returns false or NULL and fills in *error, which may be NULL. Every
 *            call returns within its timeout. The process aborts if memory runs out, or if
 *            connect cannot get a thread and an event loop. */
#ifndef POSTERN_AMQP_H
#define POSTERN_AMQP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Errors */

typedef enum {
    POSTERN_AMQP_OK,
    POSTERN_AMQP_INVALID, /* A bad argument. */
    POSTERN_AMQP_NULL_MESSAGE,
    POSTERN_AMQP_TOO_LARGE,
    POSTERN_AMQP_DELAY_TOO_LONG,
    POSTERN_AMQP_CLOSED,          /* By you. */
    POSTERN_AMQP_DISCONNECTED,    /* The connection could not be made, or was lost. */
    POSTERN_AMQP_ADDRESS_REFUSED, /* By allow_address. */
    POSTERN_AMQP_TLS,             /* Such as a certificate that cannot be trusted. */
    POSTERN_AMQP_PROTOCOL,        /* The peer does not speak AMQP 0-9-1 correctly. */
    POSTERN_AMQP_BLOCKED,         /* From a health check: the broker is short of memory or disk. */
    POSTERN_AMQP_ACCESS_REFUSED,  /* A wrong login or virtual host, or a missing permission. */
    POSTERN_AMQP_NOT_FOUND,       /* No such exchange or queue. */
    POSTERN_AMQP_LOCKED,          /* The queue is exclusive to another connection. */
    POSTERN_AMQP_REFUSED,         /* For another reason, such as a declare that conflicts. */
    POSTERN_AMQP_NACKED,          /* A queue would not take the message. */
    POSTERN_AMQP_UNROUTABLE,      /* No queue is bound for the message. */
    POSTERN_AMQP_TIMEOUT,         /* The deadline passed, and the call had no effect. */
    POSTERN_AMQP_OUTCOME_UNKNOWN, /* It was sent and not answered, so it may have taken effect. */
} PosternAmqpStatus;

typedef struct {
    PosternAmqpStatus status;
    uint16_t reply_code; /* With which the broker closed the channel or connection; or 0. */
    bool timed_out;      /* A deadline passed, whatever the status. */
    char message[505];   /* One line, which never holds the password. */
} PosternAmqpError;

/* Headers and arguments */

typedef enum {
    POSTERN_AMQP_VOID,
    POSTERN_AMQP_BOOLEAN,
    POSTERN_AMQP_INTEGER,
    POSTERN_AMQP_TIMESTAMP, /* In .integer: seconds since 1970. */
    POSTERN_AMQP_REAL,
    POSTERN_AMQP_DECIMAL,
    POSTERN_AMQP_TEXT,
    POSTERN_AMQP_BYTES, /* In .text. */
    POSTERN_AMQP_TABLE,
    POSTERN_AMQP_ARRAY, /* In .table, whose names are unused. */
} PosternAmqpType;

typedef struct {
    const struct PosternAmqpField *fields;
    size_t count;
} PosternAmqpTable;

typedef struct PosternAmqpField {
    const char *name;
    PosternAmqpType type;
    union {
        bool boolean;
        int64_t integer;
        double real;
        struct {
            uint32_t digits;
            uint8_t places;
        } decimal;
        struct {
            const char *data;
            size_t size;
        } text;
        PosternAmqpTable table;
    };
} PosternAmqpField;

/* Initialisers for the commonest fields. */
// clang-format off
#define POSTERN_AMQP_TEXT_FIELD(name, s) {name, POSTERN_AMQP_TEXT, .text = {s, strlen(s)}}
#define POSTERN_AMQP_INTEGER_FIELD(name, n) {name, POSTERN_AMQP_INTEGER, .integer = (n)}
// clang-format on

/* The first field of that name, or NULL. */
const PosternAmqpField *postern_amqp_find(PosternAmqpTable table, const char *name);

/* Connecting */

typedef struct PosternAmqp PosternAmqp;
typedef enum { POSTERN_AMQP_INFO, POSTERN_AMQP_WARNING } PosternAmqpLogLevel;

/* Gets a connected socket that does not block, and keeps it; or -1 and the reason. */
typedef void PosternAmqpDialled(void *owner, int socket, const PosternAmqpError *error);

/* Your own way to reach the broker, such as through a proxy. The client still does the TLS. */
typedef struct {
    /* Calls `done` once, from the client's loop and not from inside this call. */
    void *(*dial)(void *context, const char *host, int port, PosternAmqpDialled *done, void *owner);
    /* Gets what dial returned, once the socket is closed or no longer wanted. */
    void (*release)(void *dial);
} PosternAmqpDialer;

/* Here and below, a member that is left zero takes its default. */
typedef struct {
    const char *url;         /* amqp[s]://[user[:password]@]host[:port][/vhost] */
    const char *ca_file;     /* Whom amqps trusts. Default: the system's authorities. */
    const char *name;        /* Shown in the broker's list of connections. */
    int heartbeat_seconds;   /* Default: 30. The broker may shorten it. */
    int connect_timeout_ms;  /* For each attempt, from name lookup to login. Default: 10 s. */
    size_t max_message_size; /* Of a body, in or out. Default: 16 MiB; at most 512 MiB. */
    /* While unsettled bodies come to more than this, nothing is read. Default: no limit. */
    size_t max_unsettled_bytes;
    /* Connect only for a call, and fail all calls when the connection ends. Not for consuming. */
    bool on_demand;
    void (*log)(void *context, PosternAmqpLogLevel level, const char *line);
    /* Asked before every connect(). It may explain a refusal in why->message. */
    bool (*allow_address)(void *context, const struct sockaddr *address, PosternAmqpError *why);
    PosternAmqpDialer dialer; /* For postern/amqp_async.h. It makes allow_address your affair. */
    void *context;
} PosternAmqpOptions;

/* Fails if the first attempt does. From then on the client reconnects by itself, and restores what
 * it has declared and its consumers; calls wait for that until their deadline. */
PosternAmqp *postern_amqp_connect(const PosternAmqpOptions *options, int timeout_ms,
                                  PosternAmqpError *error);
/* True if the client is connected, unblocked and fully restored, and the broker answers. */
bool postern_amqp_check(PosternAmqp *client, int timeout_ms, PosternAmqpError *error);
/* Refuses new calls, waits for those in progress, and takes leave of the broker, which requeues
 * unsettled deliveries. The client ends up closed even if this fails. */
bool postern_amqp_close(PosternAmqp *client, int timeout_ms, PosternAmqpError *error);
/* Drops the connection if it is still open, and frees consumers and unsettled deliveries too. No
 * other call may be in progress. NULL is fine. */
void postern_amqp_free(PosternAmqp *client);

/* Exchanges and queues. They are durable, but for exclusive queues. */

typedef struct {
    const char *name;
    const char *type; /* "direct" (the default), "fanout", "topic", "headers" or "x-...". */
    bool auto_delete;
    bool passive; /* Only check that it exists. */
    PosternAmqpTable arguments;
} PosternAmqpExchange;

typedef struct {
    const char *name;
    const char *type; /* "classic" or "quorum". Default: the virtual host's. */
    const char *dead_letter_exchange;
    const char *dead_letter_routing_key;
    bool exclusive;
    bool auto_delete;
    bool passive;
    PosternAmqpTable arguments;
} PosternAmqpQueue;

typedef struct {
    const char *exchange;
    const char *queue;
    const char *routing_key;
    PosternAmqpTable arguments;
} PosternAmqpBinding;

bool postern_amqp_declare_exchange(PosternAmqp *client, const PosternAmqpExchange *exchange,
                                   int timeout_ms, PosternAmqpError *error);
bool postern_amqp_declare_queue(PosternAmqp *client, const PosternAmqpQueue *queue, int timeout_ms,
                                PosternAmqpError *error);
bool postern_amqp_bind(PosternAmqp *client, const PosternAmqpBinding *binding, int timeout_ms,
                       PosternAmqpError *error);
bool postern_amqp_unbind(PosternAmqp *client, const PosternAmqpBinding *binding, int timeout_ms,
                         PosternAmqpError *error);
bool postern_amqp_purge_queue(PosternAmqp *client, const char *name, int timeout_ms,
                              PosternAmqpError *error);
bool postern_amqp_delete_queue(PosternAmqp *client, const char *name, int timeout_ms,
                               PosternAmqpError *error);
bool postern_amqp_delete_exchange(PosternAmqp *client, const char *name, int timeout_ms,
                                  PosternAmqpError *error);

/* Publishing */

typedef struct {
    const char *exchange; /* Default: the one that routes to the queue named by the key. */
    const char *routing_key;
    const void *body;
    size_t size;

    /* Rounded up to a rung of the ladder; zero or less is no delay. A delayed message is always
     * persistent, and goes without its expiration and its CC, BCC and dead-lettering headers. */
    int64_t delay_ms;
    bool at_least_once; /* Wait in a quorum queue, which keeps it until the target has taken it. */
    /* The same, in one queue for all of the exchange's routing keys. Not on the default one. */
    bool shared_holding;

    bool transient;        /* Not persistent. */
    bool allow_unroutable; /* Not mandatory. */

    PosternAmqpTable headers;
    const char *content_type, *content_encoding, *message_id, *correlation_id, *reply_to;
    const char *type, *user_id, *app_id;
    const char *expiration; /* Milliseconds, in decimal. */
    int64_t timestamp;      /* Seconds since 1970. */
    uint8_t priority;
} PosternAmqpMessage;

/* Succeeds once the broker has confirmed the message. */
bool postern_amqp_publish(PosternAmqp *client, const PosternAmqpMessage *message, int timeout_ms,
                          PosternAmqpError *error);
/* Sends without waiting between messages, and succeeds if all were confirmed. `outcomes` is NULL,
 * or has room for `count` and is filled in for every message. */
bool postern_amqp_publish_batch(PosternAmqp *client, const PosternAmqpMessage *messages,
                                size_t count, int timeout_ms, PosternAmqpError *outcomes);

#define POSTERN_AMQP_RUNGS 9
/* 1 s, 5 s, 10 s, 30 s, 1 m, 5 m, 15 m, 30 m and 1 h. */
extern const int64_t postern_amqp_ladder_ms[POSTERN_AMQP_RUNGS];
/* The rung that a delay is rounded up to: 0 for no delay, and -1 for one that is too long. */
int64_t postern_amqp_rung_ms(int64_t delay_ms);

#define POSTERN_AMQP_NAME_SIZE 64
/* Names the queue in which the message would wait. False if there is none. */
bool postern_amqp_holding_queue(const PosternAmqpMessage *message,
                                char name[POSTERN_AMQP_NAME_SIZE]);

/* Consuming */

typedef struct PosternAmqpConsumer PosternAmqpConsumer;

typedef struct {
    PosternAmqpMessage message; /* Its body and every text in it are NUL-terminated. */
    bool redelivered;
    int64_t early_ms;   /* Above zero if, by this machine's clock, its delay was cut short. */
    const char *defect; /* NULL, or why the body or the properties had to be left out. */
} PosternAmqpDelivery;

typedef enum {
    POSTERN_AMQP_ACK,
    POSTERN_AMQP_REQUEUE, /* It failed: deliver it again, counting towards any delivery limit. */
    POSTERN_AMQP_RELEASE, /* It was not tried: the same, uncounted by brokers that can tell. */
    POSTERN_AMQP_REJECT,  /* To the queue's dead-letter exchange, or nowhere. */
} PosternAmqpVerdict;

/* The broker lets `prefetch` deliveries, from 1 to 65,535, be unsettled at once. */
PosternAmqpConsumer *postern_amqp_consume(PosternAmqp *client, const char *queue, int prefetch,
                                          int timeout_ms, PosternAmqpError *error);
const PosternAmqpDelivery *postern_amqp_receive(PosternAmqp *client, PosternAmqpConsumer *consumer,
                                                int timeout_ms, PosternAmqpError *error);
/* Frees the delivery. Fails if its channel has been lost, in which case it will come again. */
bool postern_amqp_settle(PosternAmqp *client, const PosternAmqpDelivery *delivery,
                         PosternAmqpVerdict verdict, PosternAmqpError *error);
/* Frees the consumer. Deliveries that you have received can still be settled. */
void postern_amqp_cancel(PosternAmqp *client, PosternAmqpConsumer *consumer);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
