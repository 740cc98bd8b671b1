#include "brokers/azure/connection.h"

#include "base/id.h"
#include "brokers/azure/frames.h"
#include "brokers/azure/node.h"
#include "brokers/azure/sasl.h"
#include "net/client/failure.h"

#include <proton/connection_driver.h>

#define SILENCE_LIMIT SECONDS(120)      /* Proton asks the peer for heartbeats at half of it. */
#define SHORTEST_HEARTBEAT MILLIS(100)  /* Whatever the peer asks for. */
#define ANSWER_BYTES_PER_BYTE_WRITTEN 8 /* A refusal can be longer than what it refuses. */

struct BusConnection {
    BusConnectionOptions options;
    Dial *dial;
    Transport *transport;
    Timer deadline, heartbeat;
    Buf input; /* Less than a frame, between reads. */
    BusFrames frames;
    Buf sasl_output;
    pn_connection_driver_t driver; /* Zeroed until SASL is over. */
    pn_session_t *session;
    BusNode cbs;
    enum { TOKEN_NOT_AWAITED, TOKEN_UNSENT, TOKEN_SENT } token;
    BusFailure failure;
};

static void on_cbs_ready(BusNode *node)
{
    BusConnection *connection = CONTAINER_OF(node, BusConnection, cbs);
    if (connection->token != TOKEN_UNSENT || !bus_node_can_ask(node))
        return;
    connection->token = TOKEN_SENT;

    Arena arena = {0};
    const BusAddress *address = connection->options.address;
    Str audience = ARENA_CONCAT(&arena, STR("sb://"), address->route.target.host, STR("/"),
                                connection->options.entity);
    StrPair properties[] = {
        {STR("name"), audience},
        {STR("operation"), STR("put-token")},
        {STR("type"), STR("servicebus.windows.net:sastoken")},
    };
    pn_message_t *request = bus_message_start((StrMap){properties, COUNT_OF(properties)});
    pn_data_put_string(pn_message_body(request), bus_bytes(address->signature));
    bus_node_ask(node, request);
    arena_release(&arena);
}

/* A signature cannot be renewed. When it expires, the service closes the links and says why. */
static void on_cbs_reply(BusNode *node, int status, Str description)
{
    BusConnection *connection = CONTAINER_OF(node, BusConnection, cbs);
    if (connection->token != TOKEN_SENT)
        return;
    connection->token = TOKEN_NOT_AWAITED;
    if (status == 200 || status == 202) {
        connection->options.authenticated(connection->options.owner, connection->session);
        return;
    }
    connection->failure = bus_failure(HTTP_ANSWERED,
                                      "Service Bus refused the SharedAccessSignature; check that "
                                      "it has not expired, and is for this entity (%d: %.*s)",
                                      status, STR_ARG(description));
    connection->failure.is_passing = status >= 500;
    connection->failure.is_throttling = status == 503; /* Its status for "server busy". */
}

static void on_cbs_detached(BusNode *node, const BusFailure *failure)
{
    BusConnection *connection = CONTAINER_OF(node, BusConnection, cbs);
    if (connection->token != TOKEN_NOT_AWAITED)
        connection->failure = *failure;
}

static void start_amqp(BusConnection *connection)
{
    static const BusNodeHandlers of_cbs = {on_cbs_ready, on_cbs_reply, on_cbs_detached};
    pn_connection_driver_t *driver = &connection->driver;
    if (pn_connection_driver_init(driver, NULL, NULL) != 0)
        panic("out of memory");
    pn_transport_set_max_frame(driver->transport, BUS_MAX_FRAME_BYTES);
    pn_transport_set_idle_timeout(driver->transport, SILENCE_LIMIT / MILLIS(1));

    Arena arena = {0};
    const BusAddress *address = connection->options.address;
    pn_connection_set_container(driver->connection,
                                id_generate(&arena, ID_UUIDV4, STR("postern-")).ptr);
    arena_release(&arena);
    pn_connection_set_hostname(driver->connection, address->route.target.host.ptr);
    pn_connection_open(driver->connection);
    connection->session = must(pn_session(driver->connection));
    pn_session_open(connection->session);

    if (address->signature.len) {
        connection->token = TOKEN_UNSENT;
        bus_node_open(&connection->cbs, connection->session, STR("$cbs"), &of_cbs);
    } else {
        connection->options.authenticated(connection->options.owner, connection->session);
    }
}

static void handle_event(BusConnection *connection, pn_event_t *event)
{
    BusFailure *failure = &connection->failure;
    switch (pn_event_type(event)) {
    case PN_CONNECTION_REMOTE_CLOSE:
        *failure = bus_failure_of_condition(
            "closed the connection", pn_connection_remote_condition(connection->driver.connection));
        break;
    case PN_SESSION_REMOTE_CLOSE:
        *failure = bus_failure_of_condition("ended the session",
                                            pn_session_remote_condition(pn_event_session(event)));
        break;
    case PN_TRANSPORT_ERROR:
    case PN_TRANSPORT_TAIL_CLOSED: {
        pn_condition_t *condition = pn_transport_condition(connection->driver.transport);
        *failure = bus_failure(HTTP_PROTOCOL_ERROR, "the connection to Service Bus broke: %.*s",
                               STR_ARG(str_from(pn_condition_get_description(condition))));
        break;
    }
    default:
        if (pn_event_link(event))
            bus_link_dispatch(event, failure);
    }
}

static void handle_events(BusConnection *connection)
{
    pn_event_t *event;
    while (!bus_failed(&connection->failure) &&
           (event = pn_connection_driver_next_event(&connection->driver)))
        handle_event(connection, event);
}

/* One frame at a time, so that we can stop at the first that is wrong. */
static void give_to_proton(BusConnection *connection, Str frame)
{
    while (frame.len && !bus_failed(&connection->failure)) {
        ssize_t taken = pn_transport_push(connection->driver.transport, frame.ptr, frame.len);
        handle_events(connection);
        if (taken > 0)
            frame = str_skip(frame, (size_t)taken);
        else if (!bus_failed(&connection->failure))
            connection->failure = bus_failure(HTTP_PROTOCOL_ERROR, "the server broke AMQP's rules");
    }
}

static void handle_frame(BusConnection *connection, const BusFrame *frame)
{
    switch (frame->kind) {
    case FRAME_REFUSED:
        connection->failure = bus_failure(
            HTTP_PROTOCOL_ERROR,
            "the server does not speak AMQP 1.0 as Service Bus does; check the Endpoint");
        break;
    case FRAME_SASL_HEADER:
        break;
    case FRAME_SASL_MECHANISMS:
        bus_sasl_add_init(&connection->sasl_output, connection->options.address);
        break;
    case FRAME_SASL_OUTCOME:
        if (bus_sasl_check_outcome(frame->fields, &connection->failure)) {
            start_amqp(connection);
            handle_events(connection);
        }
        break;
    default:
        give_to_proton(connection, frame->bytes);
    }
}

static void drop_front(Buf *buf, Str rest)
{
    if (rest.len)
        memmove(buf->ptr, rest.ptr, rest.len);
    buf->len = rest.len;
}

static void read_frames(BusConnection *connection)
{
    char buffer[TRANSPORT_RECORD_BYTES];
    while (!bus_failed(&connection->failure)) {
        Str bytes;
        TransportStatus status = transport_read(connection->transport, buffer, &bytes);
        if (status == TRANSPORT_CLOSED)
            connection->failure =
                bus_failure(HTTP_CONNECTION_RESET, "the connection to Service Bus was lost");
        if (status != TRANSPORT_OK)
            return;

        buf_add(&connection->input, bytes);
        Str rest = buf_str(&connection->input);
        while (!bus_failed(&connection->failure)) {
            BusFrame frame = bus_frames_take(&connection->frames, &rest);
            if (frame.kind == FRAME_INCOMPLETE)
                break;
            handle_frame(connection, &frame);
        }
        drop_front(&connection->input, rest);
    }
}

/* Returns what the socket had no room for. */
static Str write_bytes(BusConnection *connection, Str bytes)
{
    Outgoing outgoing = {.body = bytes};
    transport_write(connection->transport, &outgoing);
    transport_allow_more(connection->transport,
                         ANSWER_BYTES_PER_BYTE_WRITTEN * (bytes.len - outgoing.body.len));
    return outgoing.body;
}

/* Returns whether there was anything to write. */
static bool write_from_proton(BusConnection *connection)
{
    if (transport_is_congested(connection->transport))
        return false;
    pn_bytes_t pending = pn_connection_driver_write_buffer(&connection->driver);
    if (!pending.size)
        return false;
    Str rest = write_bytes(connection, (Str){pending.start, pending.size});
    pn_connection_driver_write_done(&connection->driver, pending.size - rest.len);
    return true;
}

/* Writing makes events too: it tells a sender that there is room for more. */
static void run_proton(BusConnection *connection)
{
    int64_t now = clock_monotonic() / MILLIS(1);
    pn_transport_tick(connection->driver.transport, now);
    do
        handle_events(connection);
    while (!bus_failed(&connection->failure) && write_from_proton(connection));

    /* Asked again, since what was just written has put the next heartbeat off. */
    int64_t next = pn_transport_tick(connection->driver.transport, now);
    timer_start(&connection->heartbeat, MAX(MILLIS(next - now) + TIMER_SLACK, SHORTEST_HEARTBEAT));
}

static void report_failure(BusConnection *connection, BusFailure failure)
{
    connection->options.failed(connection->options.owner, &failure);
}

static void pump(void *arg)
{
    BusConnection *connection = arg;
    if (connection->options.expects_messages)
        transport_reset_allowance(connection->transport);
    read_frames(connection);

    Buf *sasl_output = &connection->sasl_output;
    if (sasl_output->len)
        drop_front(sasl_output, write_bytes(connection, buf_str(sasl_output)));
    if (connection->session && !bus_failed(&connection->failure))
        run_proton(connection);
    if (bus_failed(&connection->failure))
        report_failure(connection, connection->failure);
}

static void on_heartbeat(Timer *timer)
{
    pump(CONTAINER_OF(timer, BusConnection, heartbeat));
}

static void on_deadline(Timer *timer)
{
    BusConnection *connection = CONTAINER_OF(timer, BusConnection, deadline);
    report_failure(connection,
                   bus_connection_explain_timeout(connection, connection->options.timeout));
}

static void on_dialed(void *arg, Transport *transport)
{
    BusConnection *connection = arg;
    if (!transport) {
        Arena arena = {0};
        BusFailure failure = bus_failure_of_dial(dial_explain_failure(connection->dial, &arena));
        arena_release(&arena);
        report_failure(connection, failure);
        return;
    }
    dial_free(connection->dial);
    connection->dial = NULL;
    connection->transport = transport;
    transport_set_owner(transport, pump, connection);
    buf_add(&connection->sasl_output, BUS_SASL_HEADER);
    pump(connection);
}

BusConnection *bus_connection_open(BusConnectionOptions options)
{
    BusConnection *connection = NEW(BusConnection);
    connection->options = options;
    timer_init(&connection->heartbeat, options.dialer->loop, on_heartbeat);
    timer_init(&connection->deadline, options.dialer->loop, on_deadline);
    timer_start(&connection->deadline, options.timeout);
    connection->dial = dial_start(options.dialer, (DialOptions){
                                                      .route = &options.address->route,
                                                      .call_timeout = options.timeout,
                                                      .done = on_dialed,
                                                      .owner = connection,
                                                  });
    return connection;
}

void bus_connection_free(BusConnection *connection)
{
    if (!connection)
        return;
    if (connection->session) {
        pn_connection_close(connection->driver.connection);
        write_from_proton(connection);
        pn_connection_driver_destroy(&connection->driver);
    }
    bus_node_forget(&connection->cbs);
    timer_stop(&connection->deadline);
    timer_stop(&connection->heartbeat);
    dial_free(connection->dial);
    transport_free(connection->transport);
    buf_free(&connection->input);
    buf_free(&connection->sasl_output);
    free(connection);
}

void bus_connection_established(BusConnection *connection)
{
    timer_stop(&connection->deadline);
}

void bus_connection_wake(BusConnection *connection)
{
    if (connection->transport)
        transport_wake_owner(connection->transport);
}

BusFailure bus_connection_explain_timeout(const BusConnection *connection, Micros timeout)
{
    Arena arena = {0};
    HttpResponse response = connection->dial
                                ? dial_explain_timeout(connection->dial, &arena, timeout)
                                : http_failure_timeout(&arena, "answer", timeout);
    BusFailure failure = bus_failure_of_dial(response);
    arena_release(&arena);
    return failure;
}
