/* nodes.h: how this node appears among the others. */
#pragma once

#include "api/services.h"

/* Puts it on the roster. The services are borrowed until membership_end(). */
Membership *membership_begin(const ApiServices *services, int port);
void membership_end(Membership *self); /* NULL is fine. */
