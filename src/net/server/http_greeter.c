#include "net/server/http_greeter.h"

#include "base/thread.h"
#include "net/server/http_head.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#define HANDSHAKE_TIME SECONDS(10)

struct HttpGreeter {
    Loop *loop;
    HttpIntake *intake;
    HttpIntakeOptions options;
    List handshakes;
};

typedef struct {
    Op arrival;
    Link link;
    HttpGreeter *greeter;
    HttpSocket socket;
    struct event ready;
    Timer deadline;
} Handshake;

static void end_handshake(Handshake *handshake, bool succeeded)
{
    HttpGreeter *greeter = handshake->greeter;
    if (event_initialized(&handshake->ready))
        event_del(&handshake->ready);
    timer_stop(&handshake->deadline);
    list_remove(&greeter->handshakes, &handshake->link);
    if (succeeded) {
        http_intake_adopt(greeter->intake, handshake->socket);
    } else {
        http_socket_close(handshake->socket);
        --*greeter->options.connections;
    }
    free(handshake);
}

/* Someone has typed http:// and would otherwise see only a reset. */
static void explain_in_plain_http(const Handshake *handshake)
{
    HttpSocket plain = {.fd = handshake->socket.fd};
    char unread[TLS_RECORD_BYTES];
    http_socket_read(plain, unread, sizeof unread);

    Arena arena = {0};
    Error err;
    error_set(&err, ERR_BAD_REQUEST, "this port speaks TLS: use https://");
    HttpReply reply = handshake->greeter->options.handler->describe(&arena, &err);
    Str head = http_reply_head(&arena, &reply, "close");
    http_socket_write(plain, (struct iovec[]){{(void *)head.ptr, head.len},
                                              {(void *)reply.body.ptr, reply.body.len}});
    arena_release(&arena);
}

static void shake_hands(evutil_socket_t fd, short what, void *arg)
{
    (void)what;
    Handshake *handshake = arg;
    ERR_clear_error();
    int error = SSL_get_error(handshake->socket.tls, SSL_do_handshake(handshake->socket.tls));
    if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE) {
        event_assign(&handshake->ready, loop_base(handshake->greeter->loop), fd,
                     error == SSL_ERROR_WANT_READ ? EV_READ : EV_WRITE, shake_hands, handshake);
        event_add(&handshake->ready, NULL);
        return;
    }
    if (ERR_GET_REASON(ERR_peek_error()) == SSL_R_HTTP_REQUEST)
        explain_in_plain_http(handshake);
    end_handshake(handshake, error == SSL_ERROR_NONE);
}

static void on_deadline(Timer *timer)
{
    end_handshake(CONTAINER_OF(timer, Handshake, deadline), false);
}

static void on_arrival(Op *op)
{
    Handshake *handshake = CONTAINER_OF(op, Handshake, arrival);
    list_push(&handshake->greeter->handshakes, &handshake->link);
    timer_init(&handshake->deadline, op->home, on_deadline);
    timer_start(&handshake->deadline, HANDSHAKE_TIME + TIMER_SLACK);
    shake_hands(handshake->socket.fd, EV_READ, handshake);
}

static void give_way(void *unused)
{
    (void)unused;
    thread_give_way(SHARE_THIRD);
}

HttpGreeter *http_greeter_start(HttpIntake *intake, HttpIntakeOptions options)
{
    HttpGreeter *greeter = NEW(HttpGreeter);
    *greeter = (HttpGreeter){.loop = loop_start("handshake"), .intake = intake, .options = options};
    loop_call(greeter->loop, give_way, NULL);
    return greeter;
}

void http_greeter_adopt(HttpGreeter *greeter, HttpSocket socket)
{
    Handshake *handshake = NEW(Handshake);
    handshake->arrival = (Op){.home = greeter->loop, .resume = on_arrival};
    handshake->greeter = greeter;
    handshake->socket = socket;
    op_complete(&handshake->arrival);
}

static void abandon_all(void *arg)
{
    HttpGreeter *greeter = arg;
    for (Link *link = greeter->handshakes.first, *next; link; link = next) {
        next = link->next;
        end_handshake(CONTAINER_OF(link, Handshake, link), false);
    }
}

void http_greeter_stop(HttpGreeter *greeter)
{
    if (!greeter)
        return;
    loop_call(greeter->loop, abandon_all, greeter);
    loop_stop(greeter->loop);
    free(greeter);
}
