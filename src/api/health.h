/* health.h: how this node is, from memory. Any thread. */
#pragma once

#include "api/services.h"

/* Adds `status` and `workers`, as /healthz gives them. */
void health_describe(JsonOut out, const ApiServices *services, bool draining);
/* Adds an item to the list for each service that the node depends on. */
void health_list_dependencies(JsonOut list, const ApiServices *services, bool store_answers);
void health_set_gauges(void *api_services); /* An observer for the meter. */
