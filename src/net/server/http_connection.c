#include "net/server/http_connection.h"

#include "net/server/http_head.h"
#include "net/server/http_parser.h"

#include <sys/socket.h>

#define READ_SECONDS 10 /* For the head, and for each stride of the body. */
#define BODY_STRIDE KIB(64)
#define WRITE_TIME SECONDS(60)
#define IDLE_TIME SECONDS(120) /* Longer than load balancers keep a connection. */
#define LINGER_TIME SECONDS(10)
#define SMALL_BODY KIB(32)
#define OPERATOR_BUDGET MIB(32)
#define CLIENT_BUDGET MIB(1)
#define MAX_UNREAD_BYTES MIB(64)

typedef enum {
    STATE_IDLE,
    STATE_READING,
    STATE_QUEUED, /* Until there is memory for the rest of the body. */
    STATE_HANDLING,
    STATE_WRITING,
    /* After a last reply, input is read and dropped for a while. A client that is still sending
     * when we close would see a reset in place of that reply. */
    STATE_LINGERING,
} State;

typedef struct {
    HttpRequest request;
    Arena arena;
    HttpParser parser;
    HttpAdmission admission;
    BodyBudget *budget; /* Once the body has proved large. */
    size_t reservation;
    HttpReply reply; /* Set before the body is in if the request is refused. */
    bool is_last, is_unread;
    struct iovec unsent[2];
} Exchange;

typedef struct {
    Link link, queue_link, unread_link;
    Connections *all;
    HttpSocket socket;
    State state;
    struct event readable, writable;
    Timer deadline;
    Op op;        /* Resumes it after a wait for memory or for the handler. */
    Buf unparsed; /* What was read beyond the end of the request. */
    Exchange exchange;
} Connection;

static void consume(Connection *connection, Str input);

static void enter(Connection *connection, State state, Micros time_allowed)
{
    connection->state = state;
    if (time_allowed == TIME_NEVER)
        timer_stop(&connection->deadline);
    else
        timer_start(&connection->deadline, time_allowed + TIMER_SLACK);
}

/* Memory for bodies. */

static bool take_reservation(Connection *connection)
{
    Connections *all = connection->all;
    BodyBudget *budget = connection->exchange.budget;
    size_t wanted = connection->exchange.reservation;
    size_t limit = budget == &all->operator_budget ? OPERATOR_BUDGET : CLIENT_BUDGET;
    if (budget->used > 0 && budget->used + wanted > limit / all->options.threads)
        return false;
    budget->used += wanted;
    Buf *body = &connection->exchange.parser.text;
    if (wanted > body->len) /* Grown by doubling, it would take several times its size. */
        buf_reserve(body, wanted - body->len);
    return true;
}

/* Only for a body that is really arriving, so that a promise of one takes nothing from others. */
static void reserve_if_large(Connection *connection)
{
    Connections *all = connection->all;
    Exchange *exchange = &connection->exchange;
    const HttpParser *parser = &exchange->parser;
    if (exchange->budget || parser->text.len <= SMALL_BODY)
        return;
    Str client = exchange->admission.client;
    exchange->budget = client.len
                           ? &all->client_budgets[str_hash(client) % COUNT_OF(all->client_budgets)]
                           : &all->operator_budget;
    exchange->reservation =
        parser->is_chunked ? MIN(parser->max_body_bytes, MIB(1)) : parser->content_length;
    if (exchange->budget->waiting.count || !take_reservation(connection)) {
        list_push(&exchange->budget->waiting, &connection->queue_link);
        enter(connection, STATE_QUEUED, TIME_NEVER);
    }
}

static void release_reservation(BodyBudget *budget, size_t reservation)
{
    budget->used -= reservation;
    Connection *next;
    while ((next = LIST_ITEM(budget->waiting.first, Connection, queue_link)) &&
           take_reservation(next)) {
        list_pop(&budget->waiting);
        op_complete(&next->op);
    }
}

static void end_exchange(Connection *connection)
{
    Exchange *exchange = &connection->exchange;
    if (exchange->budget)
        release_reservation(exchange->budget, exchange->reservation);
    if (exchange->is_unread)
        list_remove(&connection->all->unread, &connection->unread_link);
    http_parser_free(&exchange->parser);
    arena_release(&exchange->arena);

    *exchange = (Exchange){.request = {.arena = &exchange->arena,
                                       .loop = connection->all->loop,
                                       .is_secure = connection->socket.tls != NULL}};
    http_parser_init(&exchange->parser, &exchange->request);
}

static void close_connection(Connection *connection)
{
    Connections *all = connection->all;
    end_exchange(connection);
    event_del(&connection->readable);
    event_del(&connection->writable);
    timer_stop(&connection->deadline);
    http_socket_close(connection->socket);
    buf_free(&connection->unparsed);
    list_remove(&all->open, &connection->link);
    free(connection);
    all->on_closed(all);
}

/* A small request can ask for a large reply. A client that leaves too many unread loses its oldest.
 */
static void note_unread(Connection *newest)
{
    List *unread = &newest->all->unread;
    Str client = newest->exchange.admission.client;
    size_t total = newest->exchange.reply.body.len;
    for (Link *link = unread->last; link;) {
        Connection *older = CONTAINER_OF(link, Connection, unread_link);
        link = link->prev;
        if (!str_eq(older->exchange.admission.client, client))
            continue;
        total += older->exchange.reply.body.len;
        if (total > MAX_UNREAD_BYTES)
            close_connection(older);
    }
    newest->exchange.is_unread = true;
    list_push(unread, &newest->unread_link);
}

/* Replying. Each of these may close the connection, so it is the last thing that its caller does.
 */

static void read_on(Connection *connection)
{
    event_add(&connection->readable, NULL);
    Buf unparsed = connection->unparsed;
    connection->unparsed = (Buf){0};
    consume(connection, buf_str(&unparsed));
    buf_free(&unparsed);
}

static void finish_reply(Connection *connection)
{
    bool is_last = connection->exchange.is_last;
    bool may_be_sending = connection->exchange.parser.reached != PARSED_REQUEST;
    end_exchange(connection);
    if (is_last && may_be_sending) {
        http_socket_end_writing(&connection->socket);
        event_add(&connection->readable, NULL);
        enter(connection, STATE_LINGERING, LINGER_TIME);
    } else if (is_last || connection->all->is_draining) {
        close_connection(connection);
    } else {
        enter(connection, STATE_IDLE, IDLE_TIME);
        read_on(connection);
    }
}

static void write_reply(Connection *connection)
{
    struct iovec *unsent = connection->exchange.unsent;
    if (!http_socket_write(connection->socket, unsent)) {
        close_connection(connection);
        return;
    }
    if (unsent[0].iov_len + unsent[1].iov_len == 0) {
        finish_reply(connection);
        return;
    }
    if (connection->state != STATE_WRITING) {
        enter(connection, STATE_WRITING, WRITE_TIME);
        if (connection->exchange.admission.client.len)
            note_unread(connection);
    }
    event_add(&connection->writable, NULL);
}

static void send_reply(Connection *connection)
{
    Exchange *exchange = &connection->exchange;
    const HttpParser *parser = &exchange->parser;
    const HttpHandler *handler = connection->all->options.handler;
    if (handler->answered)
        handler->answered(&exchange->request, exchange->reply.status);
    exchange->is_last =
        parser->reached != PARSED_REQUEST || !parser->keeps_alive || connection->all->is_draining;
    const char *header = exchange->is_last ? "close" : parser->is_http_1_0 ? "keep-alive" : NULL;
    Str head = http_reply_head(&exchange->arena, &exchange->reply, header);
    bool has_body = !str_eq(exchange->request.method, STR("HEAD")) && exchange->reply.status != 304;
    Str body = has_body ? exchange->reply.body : STR("");
    exchange->unsent[0] = (struct iovec){(void *)head.ptr, head.len};
    exchange->unsent[1] = (struct iovec){(void *)body.ptr, body.len};
    write_reply(connection);
}

static void note_refusal(Connection *connection, const Error *err)
{
    Exchange *exchange = &connection->exchange;
    exchange->reply = connection->all->options.handler->describe(&exchange->arena, err);
}

void http_respond(HttpRequest *request, HttpReply reply)
{
    Connection *connection = CONTAINER_OF(request, Connection, exchange.request);
    connection->exchange.reply = reply;
    op_complete(&connection->op);
}

/* Reading. */

static void tell_to_continue(Connection *connection)
{
    static const char go_on[] = "HTTP/1.1 100 Continue\r\n\r\n";
    struct iovec unsent[2] = {{(void *)go_on, sizeof go_on - 1}};
    /* One with no room even for this has stopped reading, and no reply could follow a part of it.
     */
    if (!http_socket_write(connection->socket, unsent) || unsent[0].iov_len)
        shutdown(connection->socket.fd, SHUT_RDWR);
}

/* False if the body is not to be read. */
static bool admit(Connection *connection)
{
    Exchange *exchange = &connection->exchange;
    HttpParser *parser = &exchange->parser;
    const HttpIntakeOptions *options = &connection->all->options;
    Error err;
    err.kind = ERR_NONE;
    bool admitted =
        options->handler->admit(options->app, &exchange->request, &exchange->admission, &err);
    parser->max_body_bytes = exchange->admission.max_body_bytes;
    if (!admitted || !http_parser_check_body_size(parser, parser->content_length, &err)) {
        /* Reading a small body anyway saves the client its connection. */
        note_refusal(connection, &err);
        parser->max_body_bytes = SMALL_BODY;
        return !parser->is_chunked && parser->content_length <= SMALL_BODY &&
               !parser->expects_continue;
    }
    if (parser->expects_continue)
        tell_to_continue(connection);
    return true;
}

static void hand_over(Connection *connection, Str unparsed)
{
    const HttpIntakeOptions *options = &connection->all->options;
    if (unparsed.len)
        buf_add(&connection->unparsed, unparsed);
    enter(connection, STATE_HANDLING, TIME_NEVER);
    if (connection->exchange.reply.status)
        op_complete(&connection->op); /* Through the loop, or pipelined refusals would recurse. */
    else
        options->handler->handle(options->app, &connection->exchange.request);
}

static void consume(Connection *connection, Str input)
{
    if (input.len == 0)
        return;
    HttpParser *parser = &connection->exchange.parser;
    size_t strides = parser->text.len / BODY_STRIDE;
    Error err;
    ParseResult result = http_parser_feed(parser, &input, &err);
    if (result == PARSED_HEAD && admit(connection))
        result = http_parser_feed(parser, &input, &err);

    switch (result) {
    case PARSED_ALL_INPUT:
        if (connection->state != STATE_READING || parser->text.len / BODY_STRIDE > strides)
            enter(connection, STATE_READING, SECONDS(READ_SECONDS));
        reserve_if_large(connection);
        break;
    case PARSED_REQUEST:
        hand_over(connection, input);
        break;
    case PARSE_FAILED:
        note_refusal(connection, &err);
        send_reply(connection);
        break;
    case PARSED_HEAD: /* And refused. */
        send_reply(connection);
        break;
    }
}

/* Events. */

static void on_readable(evutil_socket_t socket, short what, void *arg)
{
    (void)socket, (void)what;
    Connection *connection = arg;
    State state = connection->state;
    /* Clients seldom speak out of turn, so the socket stays watched until one does. */
    if (state != STATE_IDLE && state != STATE_READING && state != STATE_LINGERING) {
        event_del(&connection->readable);
        return;
    }
    char *input = connection->all->input;
    ssize_t length = http_socket_read(connection->socket, input, sizeof connection->all->input);
    if (length == SOCKET_ENDED)
        close_connection(connection);
    else if (length > 0 && state != STATE_LINGERING)
        consume(connection, (Str){input, length});
}

static void on_writable(evutil_socket_t socket, short what, void *connection)
{
    (void)socket, (void)what;
    write_reply(connection);
}

static void on_resumed(Op *op)
{
    Connection *connection = CONTAINER_OF(op, Connection, op);
    if (connection->state == STATE_HANDLING) {
        send_reply(connection);
        return;
    }
    enter(connection, STATE_READING, SECONDS(READ_SECONDS));
    event_add(&connection->readable, NULL);
}

static void on_deadline(Timer *timer)
{
    Connection *connection = CONTAINER_OF(timer, Connection, deadline);
    if (connection->state != STATE_READING) {
        close_connection(connection);
        return;
    }
    Error err;
    error_set(&err, ERR_TIMEOUT,
              "request timeout: the head, and each %zu KiB of the body, must arrive within %d s",
              BODY_STRIDE / KIB(1), READ_SECONDS);
    note_refusal(connection, &err);
    send_reply(connection);
}

void connection_open(Connections *all, HttpSocket socket)
{
    Connection *connection = NEW(Connection);
    connection->all = all;
    connection->socket = socket;
    connection->op = (Op){.home = all->loop, .resume = on_resumed};
    struct event_base *base = loop_base(all->loop);
    event_assign(&connection->readable, base, socket.fd, EV_READ | EV_PERSIST, on_readable,
                 connection);
    event_assign(&connection->writable, base, socket.fd, EV_WRITE, on_writable, connection);
    timer_init(&connection->deadline, all->loop, on_deadline);
    list_push(&all->open, &connection->link);

    end_exchange(connection);
    enter(connection, STATE_READING, SECONDS(READ_SECONDS));
    event_add(&connection->readable, NULL);
}

void connections_hang_up(Connections *all, bool busy_too)
{
    /* Each finds its socket at an end, after any request that has arrived already. */
    LIST_EACH(connection, &all->open, Connection, link) {
        bool has_begun = connection->exchange.parser.head_bytes > 0;
        if (busy_too || !has_begun)
            shutdown(connection->socket.fd, busy_too ? SHUT_RDWR : SHUT_RD);
    }
}
