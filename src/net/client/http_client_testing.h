/* http_client_testing.h: a client on its own loop, and a loopback receiver that the test plays by
 * hand with blocking calls. For *_test.c only. */
#pragma once

#include "base/testing.h"
#include "net/client/http_client.h"

#include <netinet/in.h>
#include <poll.h>
#include <unistd.h>

#define PATIENCE_MS 10000
#define SHORT_TIMEOUT MILLIS(300)
#define OK_EMPTY "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"
/* Its first label is too long for DNS, so it fails without a query being sent. */
#define UNRESOLVABLE "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.invalid"

typedef struct {
    int listener;
    const char *url;
} Receiver;

typedef struct {
    HttpCall http;
    Waiter waiter;
    Arena arena;
} Call;

static struct {
    Loop *loop;
    HttpClientOptions options;
    HttpClient *client;
    Call **calls;
    size_t call_count;
    int *sockets;
    size_t socket_count;
} rig;

__attribute__((constructor)) static void before_all(void)
{
    clearenv(); /* It may name a proxy. */
    http_client_global_init();
}

static inline void make_client(void *unused)
{
    (void)unused;
    rig.client = http_client_new(rig.loop, rig.options);
}

static inline void free_client(void *unused)
{
    (void)unused;
    http_client_free(rig.client);
}

static inline void start_client(const char *allowed, const char *proxy)
{
    Error err = {0};
    Str entry = str_from(allowed);
    memset(&rig, 0, sizeof rig); /* A test that failed has left its own there. */
    rig.options = (HttpClientOptions){.user_agent = STR("Test/1"), .max_connections = 100};
    CHECK(address_guard_new(arena, true, (StrList){&entry, 1}, &rig.options.guard, &err));
    CHECK(proxy_rules_new(arena, str_from(proxy), &rig.options.proxies, &err));
    rig.loop = loop_start("client");
    loop_call(rig.loop, make_client, NULL);
}

/* Also frees the calls and closes the sockets. */
static inline void stop_client(void)
{
    loop_call(rig.loop, free_client, NULL);
    loop_stop(rig.loop);
    for (size_t i = 0; i < rig.call_count; i++)
        arena_release(&rig.calls[i]->arena);
    for (size_t i = 0; i < rig.socket_count; i++)
        close(rig.sockets[i]);
    memset(&rig, 0, sizeof rig);
}

static inline void on_call_done(Op *op)
{
    op_complete(&CONTAINER_OF(op, Call, http.op)->waiter.op);
}

static inline Call *new_call(const char *url)
{
    Call *call = ARENA_NEW(arena, Call);
    call->http = (HttpCall){
        .op.resume = on_call_done,
        .arena = &call->arena,
        .method = "POST",
        .url = str_from(url),
        .body = STR("{}"),
        .timeout = MILLIS(PATIENCE_MS),
        .max_response_bytes = 1000,
    };
    ARENA_APPEND(arena, rig.calls, rig.call_count, call);
    return call;
}

static inline void send_on_loop(void *call)
{
    http_client_send(rig.client, call);
}

static inline Call *start_call(Call *call)
{
    waiter_op(&call->waiter);
    loop_call(rig.loop, send_on_loop, &call->http);
    return call;
}

static inline Call *post(const char *url)
{
    return start_call(new_call(url));
}

static inline Call *post_impatiently(const char *url)
{
    Call *call = new_call(url);
    call->http.timeout = SHORT_TIMEOUT;
    return start_call(call);
}

static inline HttpResponse await(Call *call, HttpOutcome expected)
{
    waiter_wait(&call->waiter);
    HttpResponse response = call->http.response;
    if (response.outcome != expected)
        print_error("cause: %.*s\n", STR_ARG(response.cause));
    CHECK_STR(http_outcome_code(response.outcome), http_outcome_code(expected).ptr);
    CHECK(expected == HTTP_ANSWERED || response.cause.ptr);
    return response;
}

static inline int close_at_the_end(int fd)
{
    CHECK(fd >= 0);
    ARENA_APPEND(arena, rig.sockets, rig.socket_count, fd);
    return fd;
}

/* Holds a port, and refuses connections to it. */
static inline Receiver absent_receiver(void)
{
    int fd = close_at_the_end(socket(AF_INET, SOCK_STREAM, 0));
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    CHECK(bind(fd, (struct sockaddr *)&address, size) == 0);
    CHECK(getsockname(fd, (struct sockaddr *)&address, &size) == 0);
    return (Receiver){fd, arena_printf(arena, "http://127.0.0.1:%d", ntohs(address.sin_port)).ptr};
}

static inline Receiver new_receiver(void)
{
    Receiver receiver = absent_receiver();
    CHECK(listen(receiver.listener, SOMAXCONN) == 0);
    return receiver;
}

static inline bool is_readable(int fd, int patience_ms)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, patience_ms) == 1;
}

static inline int next_connection(Receiver receiver)
{
    CHECK(is_readable(receiver.listener, PATIENCE_MS));
    return close_at_the_end(accept(receiver.listener, NULL, NULL));
}

/* Reads a whole request. */
static inline const char *read_request(int fd)
{
    enum { ROOM = 2 << 20 };
    static char text[ROOM];
    for (size_t length = 0;;) {
        CHECK(is_readable(fd, PATIENCE_MS));
        ssize_t count = read(fd, text + length, ROOM - 1 - length);
        CHECK(count > 0);
        length += count;
        text[length] = '\0';
        const char *end_of_head = strstr(text, "\r\n\r\n");
        if (!end_of_head)
            continue;
        const char *header = strstr(text, "Content-Length:");
        long body_length = header ? strtol(strchr(header, ':') + 1, NULL, 10) : 0;
        if (text + length >= end_of_head + 4 + body_length)
            return arena_copy(arena, (Str){text, length}).ptr;
    }
}

static inline void say(int fd, Str text)
{
    CHECK(send(fd, text.ptr, text.len, MSG_NOSIGNAL) == (ssize_t)text.len);
}

/* Reads the next request on the connection, answers it and returns it. */
static inline const char *answer(int fd, Str text)
{
    const char *request = read_request(fd);
    say(fd, text);
    return request;
}

static inline void hang_up_on_request(int fd)
{
    read_request(fd);
    shutdown(fd, SHUT_RDWR);
}
