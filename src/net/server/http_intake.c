#include "net/server/http_intake.h"

#include "net/server/http_connection.h"

struct HttpIntake {
    Connections connections;
    Micros drain_deadline;
    Timer drain_timer;
    Waiter drained;
};

static void check_drained(HttpIntake *intake)
{
    if (!intake->connections.is_draining || intake->connections.open.count > 0)
        return;
    timer_stop(&intake->drain_timer);
    op_complete(&intake->drained.op);
}

static void on_closed(Connections *connections)
{
    --*connections->options.connections;
    check_drained(CONTAINER_OF(connections, HttpIntake, connections));
}

HttpIntake *http_intake_start(HttpIntakeOptions options)
{
    HttpIntake *intake = NEW(HttpIntake);
    intake->connections.options = options;
    intake->connections.loop = loop_start("intake");
    intake->connections.on_closed = on_closed;
    return intake;
}

typedef struct {
    Op op;
    HttpIntake *intake;
    HttpSocket socket;
} Arrival;

static void on_arrival(Op *op)
{
    Arrival *arrival = CONTAINER_OF(op, Arrival, op);
    connection_open(&arrival->intake->connections, arrival->socket);
    free(arrival);
}

void http_intake_adopt(HttpIntake *intake, HttpSocket socket)
{
    Arrival *arrival = NEW(Arrival);
    *arrival = (Arrival){{.home = intake->connections.loop, .resume = on_arrival}, intake, socket};
    op_complete(&arrival->op);
}

static void on_drain_deadline(Timer *timer)
{
    connections_hang_up(&CONTAINER_OF(timer, HttpIntake, drain_timer)->connections, true);
}

static void begin_drain(void *arg)
{
    HttpIntake *intake = arg;
    intake->connections.is_draining = true;
    connections_hang_up(&intake->connections, false);
    timer_init(&intake->drain_timer, intake->connections.loop, on_drain_deadline);
    timer_start(&intake->drain_timer, intake->drain_deadline - clock_monotonic());
    check_drained(intake);
}

void http_intake_begin_drain(HttpIntake *intake, Micros deadline)
{
    waiter_op(&intake->drained);
    intake->drain_deadline = deadline;
    loop_call(intake->connections.loop, begin_drain, intake);
}

void http_intake_free(HttpIntake *intake)
{
    waiter_wait(&intake->drained);
    loop_stop(intake->connections.loop);
    free(intake);
}
