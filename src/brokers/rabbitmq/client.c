#include "brokers/rabbitmq/client.h"

#include "base/encoding.h"
#include "net/client/tunnel.h"

#include <stdio.h>

#define LARGEST_BODY MIB(512) /* RabbitMQ cannot be set to take more. */

typedef struct {
    RabbitClient *client;
    Tunnel *tunnel;
    PosternAmqpDialled *done;
    void *owner;
} Dialling;

static void on_tunnel(void *owner, int fd, const HttpResponse *failure)
{
    Dialling *dialling = owner;
    PosternAmqpError error = {.status = POSTERN_AMQP_DISCONNECTED};
    dialling->client->dial_outcome = failure ? failure->outcome : HTTP_ANSWERED;
    if (failure) {
        Str cause = failure->cause;
        str_drop_prefix(&cause, STR("cannot connect: ")); /* The library says that too. */
        snprintf(error.message, sizeof error.message, "%.*s", STR_ARG(cause));
    }
    dialling->done(dialling->owner, fd, failure ? &error : NULL);
}

static void *dial(void *context, const char *host, int port, PosternAmqpDialled *done, void *owner)
{
    RabbitClient *client = context;
    Dialling *dialling = NEW(Dialling);
    *dialling = (Dialling){.client = client, .done = done, .owner = owner};
    TunnelOptions options = {
        .host = str_from(host),
        .port = port,
        .proxies = client->outbound->rules->broker_proxies,
        .timeout = client->dial_timeout,
        .done = on_tunnel,
        .owner = dialling,
    };
    dialling->tunnel = tunnel_open(&client->outbound->dialer, options);
    return dialling;
}

static void release(void *dialling)
{
    tunnel_free(((Dialling *)dialling)->tunnel);
    free(dialling);
}

bool rabbit_client_open(RabbitClient *client, const Outbound *outbound, PosternAmqpOptions options,
                        Error *err)
{
    assert(options.connect_timeout_ms > 0);
    options.max_message_size = LARGEST_BODY;
    options.dialer = (PosternAmqpDialer){dial, release};
    options.context = client;
    /* The tunnel gives up first, since only it can tell whether a proxy is to blame. */
    *client = (RabbitClient){.outbound = outbound,
                             .dial_timeout = MILLIS(options.connect_timeout_ms) * 9 / 10};
    PosternAmqpError error;
    client->amqp = postern_amqp_async_new(loop_base(outbound->loop), &options, &error);
    return client->amqp || fail(err, ERR_INVALID, "%s", error.message);
}

void rabbit_client_close(RabbitClient *client)
{
    postern_amqp_async_free(client->amqp);
    client->amqp = NULL;
}

Str rabbit_url(Arena *arena, bool tls, Str user, Str password, Str server)
{
    return ARENA_CONCAT(arena, tls ? STR("amqps://") : STR("amqp://"), percent_encode(arena, user),
                        STR(":"), percent_encode(arena, password), STR("@"), server);
}
