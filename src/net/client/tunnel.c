#include "net/client/tunnel.h"

#include "net/client/bridge.h"
#include "net/client/failure.h"
#include "net/client/screening.h"

struct Tunnel {
    const Dialer *dialer;
    TunnelOptions options;
    Arena arena;
    Route route;
    Timer start, deadline;
    ResolverQuery screening;
    Dial *dial;
    Bridge *bridge;
    HttpResponse failure;
};

static void stop_dialling(Tunnel *tunnel)
{
    timer_stop(&tunnel->start);
    timer_stop(&tunnel->deadline);
    resolver_cancel(&tunnel->screening);
    dial_free(tunnel->dial);
    tunnel->dial = NULL;
}

static void succeed(Tunnel *tunnel, int fd)
{
    stop_dialling(tunnel);
    tunnel->options.done(tunnel->options.owner, fd, NULL);
}

static void give_up(Tunnel *tunnel, HttpResponse failure)
{
    stop_dialling(tunnel);
    tunnel->failure = failure;
    tunnel->options.done(tunnel->options.owner, -1, &tunnel->failure);
}

static void on_dialled(void *owner, Transport *transport)
{
    Tunnel *tunnel = owner;
    int pair[2];
    if (!transport) {
        give_up(tunnel, dial_explain_failure(tunnel->dial, &tunnel->arena));
    } else if (!transport_tls(transport)) {
        succeed(tunnel, transport_release_socket(transport));
    } else if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair) == 0) {
        tunnel->bridge = bridge_new(tunnel->dialer->loop, transport, pair[0]);
        succeed(tunnel, pair[1]);
    } else {
        transport_free(transport);
        give_up(tunnel, http_failure_out_of_sockets(&tunnel->arena));
    }
}

static void start_dial(Tunnel *tunnel)
{
    DialOptions options = {
        .route = &tunnel->route,
        .call_timeout = tunnel->options.timeout,
        .done = on_dialled,
        .owner = tunnel,
    };
    tunnel->dial = dial_start(tunnel->dialer, options);
}

static void on_screened(ResolverQuery *query, const Resolution *resolution)
{
    Tunnel *tunnel = CONTAINER_OF(query, Tunnel, screening);
    HttpResponse failure;
    if (screening_passes(resolution, &tunnel->arena, &failure))
        start_dial(tunnel);
    else
        give_up(tunnel, failure);
}

/* A broker may name the host, and it goes into the request to a proxy. So it passes through the
 * parser of URLs, which must find nothing but a host in it. */
static bool read_target(Arena *arena, Str host, int port, Url *target)
{
    const char *name = host.ptr;
    if (strlen(name) != host.len || strpbrk(name, "/\\?#@[]") || port < 1)
        return false;
    Str url = strchr(name, ':') ? arena_printf(arena, "http://[%s]:%d", name, port)
                                : arena_printf(arena, "http://%s:%d", name, port);
    if (!url_parse(arena, url, target))
        return false;
    target->scheme = STR("tcp");
    return true;
}

static void start(Timer *timer)
{
    Tunnel *tunnel = CONTAINER_OF(timer, Tunnel, start);
    Route *route = &tunnel->route;
    timer_start(&tunnel->deadline, tunnel->options.timeout);
    if (!read_target(&tunnel->arena, tunnel->options.host, tunnel->options.port, &route->target))
        give_up(tunnel,
                http_failure(&tunnel->arena, HTTP_DNS_ERROR, "the host or port is not valid"));
    else if (screening_is_needed(tunnel->dialer, route))
        resolver_ask(tunnel->dialer->resolver, route->target.host, &tunnel->screening);
    else
        start_dial(tunnel);
}

static void on_deadline(Timer *timer)
{
    Tunnel *tunnel = CONTAINER_OF(timer, Tunnel, deadline);
    Arena *arena = &tunnel->arena;
    give_up(tunnel, tunnel->dial
                        ? dial_explain_timeout(tunnel->dial, arena, tunnel->options.timeout)
                        : screening_explain_timeout(arena));
}

Tunnel *tunnel_open(const Dialer *dialer, TunnelOptions options)
{
    Tunnel *tunnel = NEW(Tunnel);
    tunnel->dialer = dialer;
    tunnel->options = options;
    tunnel->options.host = arena_copy(&tunnel->arena, options.host);
    tunnel->route.proxies = options.proxies;
    tunnel->screening.answer = on_screened;
    timer_init(&tunnel->start, dialer->loop, start);
    timer_init(&tunnel->deadline, dialer->loop, on_deadline);
    timer_start(&tunnel->start, 0);
    return tunnel;
}

void tunnel_free(Tunnel *tunnel)
{
    if (!tunnel)
        return;
    stop_dialling(tunnel);
    bridge_free(tunnel->bridge);
    arena_release(&tunnel->arena);
    free(tunnel);
}
