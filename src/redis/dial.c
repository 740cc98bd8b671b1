#include "redis/dial.h"

#include "net/lookup.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <unistd.h>

Endpoint endpoint_from(Str host, int port)
{
    Endpoint endpoint = {.port = port};
    snprintf(endpoint.host, sizeof endpoint.host, "%.*s", STR_ARG(host));
    return endpoint;
}

bool endpoint_eq(const Endpoint *a, const Endpoint *b)
{
    return a->port == b->port && strcmp(a->host, b->host) == 0;
}

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof value);
}

/* Keepalive finds a vanished peer within half a minute, and unlike PING it is not a command. */
static void tune(int fd)
{
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, 15);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, 5);
    set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, 3);
}

static bool connect_socket(int fd, const struct addrinfo *address, int port, Deadline deadline,
                           Error *err)
{
    struct sockaddr_storage peer = lookup_with_port(address, port);
    int problem = connect(fd, (const struct sockaddr *)&peer, address->ai_addrlen) ? errno : 0;
    if (problem == EINPROGRESS) {
        if (!deadline_await(deadline, fd, POLLOUT, err))
            return false;
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &problem, &(socklen_t){sizeof problem});
    }
    return problem == 0 || fail(err, ERR_UNAVAILABLE, "%s", strerror(problem));
}

static bool dial_address(const struct addrinfo *address, int port, Deadline deadline, int *fd,
                         Error *err)
{
    *fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (*fd < 0)
        return fail(err, ERR_UNAVAILABLE, "%s", strerror(errno));
    tune(*fd);
    if (connect_socket(*fd, address, port, deadline, err))
        return true;
    close(*fd);
    return false;
}

/* An address that swallows packets must leave time for those after it. */
static Deadline share_of(Deadline deadline, const struct addrinfo *address)
{
    Micros now = clock_monotonic(), shares = 1;
    while ((address = address->ai_next))
        shares++;
    deadline.at = now + (deadline.at - now) / shares;
    return deadline;
}

static bool dial_any(const struct addrinfo *addresses, int port, Deadline deadline, int *fd,
                     Error *err)
{
    for (const struct addrinfo *each = addresses; each; each = each->ai_next)
        if (dial_address(each, port, share_of(deadline, each), fd, err))
            return true;
    return fail_within(err, "cannot connect");
}

static bool await_addresses(const Lookup *lookup, Deadline deadline, Error *err)
{
    if (lookup_state(lookup) == LOOKUP_PENDING &&
        !deadline_await(deadline, lookup_descriptor(lookup), POLLIN, err))
        return fail_within(err, "cannot look up the name");
    return lookup_addresses(lookup) || fail(err, ERR_UNAVAILABLE, "%s", lookup_problem(lookup));
}

bool dial(const Endpoint *endpoint, Deadline deadline, int *fd, Error *err)
{
    Lookup *lookup = lookup_start(str_from(endpoint->host));
    bool ok = await_addresses(lookup, deadline, err) &&
              dial_any(lookup_addresses(lookup), endpoint->port, deadline, fd, err);
    lookup_free(lookup);
    return ok;
}
