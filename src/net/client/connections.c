#include "net/client/connections.h"

#include "net/client/session.h"

#define IDLE_LIFETIME SECONDS(90)
#define MAX_RETRIES_WHEN_REFUSED 3

struct Connections {
    const Dialer *dialer;
    size_t limit;
    List all;
    List idle; /* Longest idle first. */
    Timer close_expired;
};

/* It has a dial, and then a transport and a session. */
typedef struct Connection {
    Connections *pool;
    Origin *origin;
    Link in_all, in_available, in_idle;
    bool is_available, is_idle;
    Micros idle_since;

    Dial *dial;
    List waiting; /* Of Exchange. */
    size_t max_waiting;

    Transport *transport;
    Session *session;
} Connection;

static void set_available(Connection *connection, bool is_available)
{
    if (is_available == connection->is_available)
        return;
    connection->is_available = is_available;
    if (is_available)
        list_push(&connection->origin->available, &connection->in_available);
    else
        list_remove(&connection->origin->available, &connection->in_available);
}

static void set_idle(Connection *connection, bool is_idle)
{
    Connections *pool = connection->pool;
    if (is_idle == connection->is_idle)
        return;
    connection->is_idle = is_idle;
    if (!is_idle) {
        list_remove(&pool->idle, &connection->in_idle);
        return;
    }
    list_push(&pool->idle, &connection->in_idle);
    connection->idle_since = clock_monotonic();
    if (!timer_is_running(&pool->close_expired))
        timer_start(&pool->close_expired, IDLE_LIFETIME);
}

static void close_connection(Connection *connection)
{
    Connections *pool = connection->pool;
    set_available(connection, false);
    set_idle(connection, false);
    list_remove(&pool->all, &connection->in_all);
    if (pool->all.count == 0)
        timer_stop(&pool->close_expired);
    dial_free(connection->dial);
    if (connection->session)
        connection->session->ops->free(connection->session);
    transport_free(connection->transport);
    origin_release(connection->origin);
    free(connection);
}

static void close_longest_idle(Connections *pool)
{
    Connection *connection = LIST_POP(&pool->idle, Connection, in_idle);
    connection->is_idle = false;
    close_connection(connection);
}

static void close_expired(Timer *timer)
{
    Connections *pool = CONTAINER_OF(timer, Connections, close_expired);
    Micros now = clock_monotonic();
    for (Connection *connection; (connection = LIST_ITEM(pool->idle.first, Connection, in_idle));) {
        Micros time_left = connection->idle_since + IDLE_LIFETIME - now;
        if (time_left > 0) {
            timer_start(timer, time_left);
            return;
        }
        close_longest_idle(pool);
    }
}

static void close_excess(Connections *pool)
{
    while (pool->all.count > pool->limit && pool->idle.count > 0)
        close_longest_idle(pool);
}

static bool deserves_retry(const Exchange *exchange)
{
    if (exchange->answer.head_bytes > 0)
        return false;
    if (exchange->ending == ENDED_REFUSED || exchange->ending == ENDED_NEEDS_HTTP1)
        return exchange->retries < MAX_RETRIES_WHEN_REFUSED;
    /* This holds only once, as no retry is on a kept connection. */
    return exchange->ending == ENDED_HANGUP && exchange->on_kept_connection;
}

static void retry_or_finish(Connections *pool, Exchange *exchange)
{
    exchange->connection = NULL;
    if (exchange->ending == ENDED_NEEDS_HTTP1)
        exchange->origin->refuses_http2 = true;
    if (deserves_retry(exchange)) {
        exchange->retries++;
        connections_send(pool, exchange);
    } else {
        exchange_finish(exchange, exchange_explain(exchange));
    }
}

/* Follows every change to a connection: files it where it now belongs, or closes it, and deals with
 * the exchanges that it has ended. The connection may be gone afterwards. */
static void review(Connection *connection)
{
    Connections *pool = connection->pool;
    Session *session = connection->session;
    size_t load = session ? session->exchanges.count : connection->waiting.count;
    size_t capacity = session ? session->capacity : connection->max_waiting;
    List ended = session ? list_take(&session->ended) : (List){0};
    if (session && capacity > 0)
        connection->origin->known_capacity = capacity;

    if (load == 0 && capacity == 0) {
        close_connection(connection);
    } else {
        set_available(connection, load < capacity);
        set_idle(connection, load == 0);
    }
    close_excess(pool);
    for (Exchange *exchange; (exchange = LIST_POP(&ended, Exchange, link));)
        retry_or_finish(pool, exchange);
}

static void on_transport_ready(void *arg)
{
    Connection *connection = arg;
    connection->session->ops->advance(connection->session);
    review(connection);
}

static void open_session(Connection *connection, Transport *transport)
{
    Connections *pool = connection->pool;
    const Origin *origin = connection->origin;
    bool is_http2 = origin->needs_http2 ||
                    (route_is_secure(&origin->route) && tls_chose_http2(transport_tls(transport)));
    Session *session = is_http2 ? http2_session_new(transport) : http1_session_new(transport);
    dial_free(connection->dial);
    connection->dial = NULL;
    connection->transport = transport;
    connection->session = session;
    connection->origin->known_capacity = session->capacity;
    transport_set_owner(transport, on_transport_ready, connection);

    List waiting = list_take(&connection->waiting);
    while (waiting.count > 0 && session->exchanges.count < session->capacity)
        session->ops->start(session, LIST_POP(&waiting, Exchange, link));
    on_transport_ready(connection); /* TLS may hold bytes that came with the handshake. */
    for (Exchange *exchange; (exchange = LIST_POP(&waiting, Exchange, link));)
        connections_send(pool, exchange);
}

static void on_dialled(void *arg, Transport *transport)
{
    Connection *connection = arg;
    if (transport) {
        open_session(connection, transport);
        return;
    }
    for (Exchange *exchange; (exchange = LIST_POP(&connection->waiting, Exchange, link));)
        exchange_finish(exchange, dial_explain_failure(connection->dial, exchange->call->arena));
    close_connection(connection);
}

/* A burst waits for one handshake, as long as that may bring HTTP/2. */
static size_t expected_capacity(const Origin *origin)
{
    if (!route_is_secure(&origin->route) || origin->refuses_http2)
        return 1;
    return origin->known_capacity ? MIN(origin->known_capacity, HTTP2_USUAL_CAPACITY)
                                  : HTTP2_USUAL_CAPACITY;
}

static Connection *open_connection(Connections *pool, const Exchange *exchange)
{
    Origin *origin = exchange->origin;
    Connection *connection = NEW(Connection);
    connection->pool = pool;
    connection->origin = origin_hold(origin);
    connection->max_waiting = expected_capacity(origin);
    DialOptions options = {
        .route = &origin->route,
        .offer_http2 = !origin->refuses_http2,
        .call_timeout = exchange->call->timeout,
        .done = on_dialled,
        .owner = connection,
    };
    connection->dial = dial_start(pool->dialer, options);
    list_push(&pool->all, &connection->in_all);
    return connection;
}

void connections_send(Connections *pool, Exchange *exchange)
{
    Connection *connection = LIST_ITEM(exchange->origin->available.last, Connection, in_available);
    /* A retry needs a fresh connection, but those of a whole HTTP/2 connection can share one. */
    if (!connection || (exchange->retries > 0 && !connection->dial))
        connection = open_connection(pool, exchange);

    exchange->connection = connection;
    exchange->on_kept_connection = !connection->dial;
    if (connection->dial)
        list_push(&connection->waiting, &exchange->link);
    else
        connection->session->ops->start(connection->session, exchange);
    review(connection);
}

void connections_time_out(Exchange *exchange)
{
    Connection *connection = exchange->connection;
    const HttpCall *call = exchange->call;
    if (connection->dial) {
        list_remove(&connection->waiting, &exchange->link);
        connection->max_waiting = 0; /* Or newcomers could keep a hopeless dial alive for ever. */
        exchange_finish(exchange,
                        dial_explain_timeout(connection->dial, call->arena, call->timeout));
    } else {
        connection->session->ops->time_out(connection->session, exchange);
    }
    review(connection);
}

Connections *connections_new(const Dialer *dialer, size_t limit)
{
    Connections *pool = NEW(Connections);
    pool->dialer = dialer;
    pool->limit = limit;
    timer_init(&pool->close_expired, dialer->loop, close_expired);
    return pool;
}

void connections_free(Connections *pool)
{
    for (Link *link = pool->all.first, *next; link; link = next) {
        next = link->next;
        close_connection(CONTAINER_OF(link, Connection, in_all));
    }
    free(pool);
}
