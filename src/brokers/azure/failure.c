#include "brokers/azure/failure.h"

#include <stdio.h>

/* The conditions that need something done. Any other is taken to pass by itself. */
static const struct {
    const char *condition, *advice;
} lasting[] = {
    {"amqp:unauthorized-access", "check the key, its rights, and that it is for this entity"},
    {"com.microsoft:auth-failed", "check the key, its rights, and that it is for this entity"},
    {"amqp:not-found", "check that the queue, topic or subscription exists"},
    {"com.microsoft:entity-disabled", "enable the queue, topic or subscription"},
    {"amqp:link:message-size-exceeded", "the message is too large for this entity"},
    {"amqp:not-allowed", "check that the entity does not require sessions"},
    {"amqp:invalid-field", "check the name and the message's properties"},
    {"amqp:decode-error", "check the message's properties"},
    {"com.microsoft:argument-error", "check the name and the message's properties"},
    {"com.microsoft:argument-out-of-range", "check the name and the message's properties"},
};

BusFailure bus_failure(HttpOutcome outcome, const char *format, ...)
{
    BusFailure failure = {.outcome = outcome};
    va_list args;
    va_start(args, format);
    (void)vsnprintf(failure.cause, sizeof failure.cause, format, args);
    va_end(args);
    /* It may quote the peer, or have been cut within a character. */
    failure.cause[str_utf8_prefix(str_from(failure.cause))] = '\0';
    return failure;
}

BusFailure bus_failure_of_dial(HttpResponse response)
{
    return bus_failure(response.outcome, "cannot reach Service Bus: %.*s", STR_ARG(response.cause));
}

BusFailure bus_failure_of_condition(const char *what, pn_condition_t *condition)
{
    const char *name = pn_condition_get_name(condition);
    const char *description = pn_condition_get_description(condition);
    if (!name)
        name = "no condition";
    if (!description)
        description = "no reason given";

    for (size_t i = 0; i < COUNT_OF(lasting); i++)
        if (strcmp(name, lasting[i].condition) == 0)
            return bus_failure(HTTP_ANSWERED, "Service Bus %s; %s (%s: %.400s)", what,
                               lasting[i].advice, name, description);
    BusFailure failure =
        bus_failure(HTTP_ANSWERED, "Service Bus %s (%.80s: %.400s)", what, name, description);
    failure.is_passing = true;
    failure.is_throttling = strcmp(name, "com.microsoft:server-busy") == 0 ||
                            strcmp(name, "amqp:resource-limit-exceeded") == 0;
    return failure;
}
