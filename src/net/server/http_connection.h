/* http_connection.h: one client's connection, from its first byte to its close.
 * Threads: its loop's only. */
#pragma once

#include "net/server/http_intake.h"

/* Memory for the large bodies in hand. A request that does not fit waits, unread. */
typedef struct {
    size_t used;
    List waiting;
} BodyBudget;

/* The connections of one loop, and what they share. */
typedef struct Connections {
    HttpIntakeOptions options;
    Loop *loop;
    void (*on_closed)(struct Connections *all);
    List open;
    List unread; /* Those with a client's reply that did not fit the socket, oldest first. */
    BodyBudget operator_budget, client_budgets[32];
    bool is_draining; /* Then each closes once it has answered. */
    char input[KIB(64)];
} Connections;

void connection_open(Connections *all, HttpSocket socket);
/* Closes those that are between requests or, with `busy_too`, all. */
void connections_hang_up(Connections *all, bool busy_too);
