#include "dial.h"

#include "net/lookup.h"

#include <errno.h>
#include <event2/event_struct.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

/* How long an address that does not answer may keep the next one waiting. */
static const struct timeval patience = {.tv_sec = 2};

struct Dial {
    struct event_base *base;
    const Settings *settings;
    DialDone *done;
    void *owner;
    Lookup *lookup;
    const struct addrinfo *untried;
    int socket;
    struct event event;
    Failure failure; /* Of the latest address. */
};

static void try_next_address(Dial *dial);

static void close_socket(Dial *dial)
{
    if (dial->socket >= 0)
        close(dial->socket);
    dial->socket = -1;
}

static void note_error(Dial *dial, int number)
{
    failure_set(&dial->failure, POSTERN_AMQP_DISCONNECTED, "%s", strerror(number));
    close_socket(dial);
}

static void on_connect_ended(evutil_socket_t socket, short what, void *arg)
{
    Dial *dial = arg;
    int error = ETIMEDOUT;
    if (what & EV_WRITE)
        getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    if (error) {
        note_error(dial, error);
        try_next_address(dial);
        return;
    }
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    dial->socket = -1;
    dial->done(dial->owner, socket, NULL);
}

static bool is_allowed(Dial *dial, const struct sockaddr *address)
{
    const Settings *settings = dial->settings;
    Failure why = {.message = "its address is not allowed"};
    if (!settings->allow_address || settings->allow_address(settings->context, address, &why))
        return true;
    /* What became of an allowed address says more. */
    if (dial->failure.status != POSTERN_AMQP_DISCONNECTED)
        failure_set(&dial->failure, POSTERN_AMQP_ADDRESS_REFUSED, "%s", why.message);
    return false;
}

static bool begin_connect(Dial *dial, const struct addrinfo *candidate)
{
    struct sockaddr_storage storage = lookup_with_port(candidate, dial->settings->port);
    const struct sockaddr *address = (const struct sockaddr *)&storage;
    if (!is_allowed(dial, address))
        return false;

    dial->socket = socket(candidate->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (dial->socket < 0 ||
        (connect(dial->socket, address, candidate->ai_addrlen) != 0 && errno != EINPROGRESS)) {
        note_error(dial, errno);
        return false;
    }
    event_assign(&dial->event, dial->base, dial->socket, EV_WRITE, on_connect_ended, dial);
    event_add(&dial->event, candidate->ai_next ? &patience : NULL);
    return true;
}

static void try_next_address(Dial *dial)
{
    while (dial->untried) {
        const struct addrinfo *candidate = dial->untried;
        dial->untried = candidate->ai_next;
        if (begin_connect(dial, candidate))
            return;
    }
    dial->done(dial->owner, -1, &dial->failure);
}

static void on_lookup_ended(evutil_socket_t descriptor, short what, void *arg)
{
    (void)descriptor, (void)what;
    Dial *dial = arg;
    dial->untried = lookup_addresses(dial->lookup);
    if (!dial->untried)
        failure_set(&dial->failure, POSTERN_AMQP_DISCONNECTED, "%s", lookup_problem(dial->lookup));
    try_next_address(dial);
}

Dial *dial_start(struct event_base *base, const Settings *settings, DialDone *done, void *owner)
{
    Dial *dial = NEW(Dial);
    *dial = (Dial){.base = base, .settings = settings, .done = done, .owner = owner, .socket = -1};
    dial->lookup = lookup_start(settings->host);
    bool pending = lookup_state(dial->lookup) == LOOKUP_PENDING;
    event_assign(&dial->event, base, pending ? lookup_descriptor(dial->lookup) : -1, EV_READ,
                 on_lookup_ended, dial);
    if (pending)
        event_add(&dial->event, NULL);
    else
        event_active(&dial->event, EV_READ, 0);
    return dial;
}

void dial_free(Dial *dial)
{
    if (!dial)
        return;
    event_del(&dial->event);
    close_socket(dial);
    lookup_free(dial->lookup);
    free(dial);
}
