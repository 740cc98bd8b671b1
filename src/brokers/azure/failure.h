/* failure.h: why something asked of Service Bus did not happen, in words that say what to fix. */
#pragma once

#include "net/client/http_client.h"

#include <proton/condition.h>

/* A zeroed one is no failure. It owns its text, so it can outlive the connection. */
typedef struct {
    HttpOutcome outcome; /* HTTP_ANSWERED if the service itself said no. */
    bool is_passing;     /* Of such a no: it is busy or restarting, and nothing needs fixing. */
    bool is_throttling;  /* Of a passing one: it is up, and wants less. */
    char cause[640];     /* UTF-8. */
} BusFailure;

BusFailure bus_failure(HttpOutcome outcome, const char *format, ...) PRINTF_LIKE(2, 3);
BusFailure bus_failure_of_dial(HttpResponse response);
/* `what` completes "Service Bus ...", as in "refused the message". */
BusFailure bus_failure_of_condition(const char *what, pn_condition_t *condition);

static inline bool bus_failed(const BusFailure *failure)
{
    return failure->cause[0] != '\0';
}
