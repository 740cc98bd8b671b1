/* client.h: a libpostern-amqp client whose connections pass the guard and the proxies.
 * Threads: the outbound's loop only. */
#pragma once

#include "net/client/outbound.h"

#include <postern/amqp_async.h>

/* Embedded in its owner, and not moved while it is open. Zeroed, it is closed. */
typedef struct {
    PosternAmqpAsync *amqp;
    const Outbound *outbound;
    Micros dial_timeout;
    HttpOutcome dial_outcome; /* Of the latest dial: HTTP_ANSWERED if it led to a socket. */
} RabbitClient;

/* Fails only for a bad URL, which the error does not quote. The options' ways of connecting are
 * filled in here, and bodies may be of any size that a broker can hold. */
MUST_USE bool rabbit_client_open(RabbitClient *client, const Outbound *outbound,
                                 PosternAmqpOptions options, Error *err);
/* Calls in progress fail, on the loop's next turn. One that is closed is fine. */
void rabbit_client_close(RabbitClient *client);

/* `server` is host[:port][/vhost], as it stands in a URL. The credentials may be any text. */
Str rabbit_url(Arena *arena, bool tls, Str user, Str password, Str server);
