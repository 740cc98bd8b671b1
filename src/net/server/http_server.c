/* The listening socket. It deals connections out to the intakes in turn, or to their greeters. */
#include "net/server/http_server.h"

#include "base/log.h"
#include "net/server/http_greeter.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <unistd.h>

#define ACCEPT_PAUSE MILLIS(50)

typedef struct {
    HttpIntake *intake;
    HttpGreeter *greeter; /* Only with TLS. */
} Desk;

struct HttpServer {
    HttpServerOptions options;
    int socket, port;
    Loop *loop;
    struct event *acceptable;
    Timer pause;
    LogThrottle pause_log;
    Desk *desks;
    size_t accepted;
    atomic_size_t connections;
};

/* Clients wait in the kernel's queue meanwhile. */
static void pause_accepting(HttpServer *server, const char *reason)
{
    if (log_throttle_allows(&server->pause_log, 1))
        log_warn("not accepting connections for now", LOG_TEXT("reason", reason));
    event_del(server->acceptable);
    timer_start(&server->pause, ACCEPT_PAUSE);
}

static void resume_accepting(Timer *timer)
{
    event_add(CONTAINER_OF(timer, HttpServer, pause)->acceptable, NULL);
}

static void deal_out(HttpServer *server, int fd)
{
    const Desk *desk = &server->desks[server->accepted++ % server->options.threads];
    server->connections++;
    if (desk->greeter)
        http_greeter_adopt(desk->greeter,
                           (HttpSocket){fd, tls_identity_accept(server->options.identity, fd)});
    else
        http_intake_adopt(desk->intake, (HttpSocket){.fd = fd});
}

static void on_acceptable(evutil_socket_t listener, short what, void *arg)
{
    (void)what;
    HttpServer *server = arg;
    if (server->connections >= server->options.max_connections) {
        pause_accepting(server, "too many are open; raise the limit on open files");
        return;
    }
    int client = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (client >= 0)
        deal_out(server, client);
    else if (errno != EAGAIN && errno != ECONNABORTED)
        pause_accepting(server, strerror(errno));
}

static int listen_at(const struct addrinfo *address)
{
    int on = 1;
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 &&
        (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
         setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
         bind(fd, address->ai_addr, address->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0)) {
        close(fd);
        return -1;
    }
    return fd;
}

static int port_of(int fd)
{
    struct sockaddr_in6 bound = {0}; /* The port is at the same place in both families. */
    socklen_t length = sizeof bound;
    getsockname(fd, (struct sockaddr *)&bound, &length);
    return ntohs(bound.sin6_port);
}

bool http_server_open(HttpServerOptions options, HttpServer **out, Error *err)
{
    Arena scratch = {0};
    struct addrinfo *address;
    int problem = getaddrinfo(arena_copy(&scratch, options.host).ptr,
                              arena_printf(&scratch, "%d", options.port).ptr,
                              &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &address);
    arena_release(&scratch);
    int fd = problem ? -1 : listen_at(address);
    if (fd < 0)
        error_set(err, !problem && errno == EADDRINUSE ? ERR_CONFLICT : ERR_UNAVAILABLE,
                  "cannot listen on %.*s port %d: %s", STR_ARG(options.host), options.port,
                  problem ? gai_strerror(problem) : strerror(errno));
    if (!problem)
        freeaddrinfo(address);
    if (fd < 0)
        return false;

    *out = NEW(HttpServer);
    **out = (HttpServer){.options = options, .socket = fd, .port = port_of(fd)};
    return true;
}

int http_server_port(const HttpServer *server)
{
    return server->port;
}

static void start_accepting(void *arg)
{
    HttpServer *server = arg;
    timer_init(&server->pause, server->loop, resume_accepting);
    server->acceptable = must(event_new(loop_base(server->loop), server->socket,
                                        EV_READ | EV_PERSIST, on_acceptable, server));
    event_add(server->acceptable, NULL);
}

void http_server_start(HttpServer *server, const HttpHandler *handler, void *app)
{
    size_t threads = server->options.threads;
    HttpIntakeOptions options = {handler, app, threads, &server->connections};
    server->desks = NEW_ARRAY(Desk, threads);
    for (Desk *desk = server->desks; desk < server->desks + threads; desk++) {
        desk->intake = http_intake_start(options);
        desk->greeter = server->options.identity ? http_greeter_start(desk->intake, options) : NULL;
    }
    server->loop = loop_start("accept");
    loop_call(server->loop, start_accepting, server);
}

static void stop_accepting(void *arg)
{
    HttpServer *server = arg;
    timer_stop(&server->pause);
    event_free(server->acceptable);
}

void http_server_close(HttpServer *server, Micros deadline)
{
    if (!server)
        return;
    size_t started = server->loop ? server->options.threads : 0;
    if (started) {
        loop_call(server->loop, stop_accepting, server);
        loop_stop(server->loop);
    }
    close(server->socket);
    for (size_t i = 0; i < started; i++) {
        http_greeter_stop(server->desks[i].greeter);
        http_intake_begin_drain(server->desks[i].intake, deadline);
    }
    for (size_t i = 0; i < started; i++)
        http_intake_free(server->desks[i].intake);
    tls_identity_free(server->options.identity);
    free(server->desks);
    free(server);
}
