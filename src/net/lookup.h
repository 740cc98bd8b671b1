/* lookup.h: resolves one host without blocking. getaddrinfo() cannot be cancelled, so each lookup
 * has a thread of its own: one that hangs delays no other, and may be abandoned.
 * Threads: a Lookup has one user at a time. */
#pragma once

#include "base/str.h"

#include <netdb.h>

typedef struct Lookup Lookup;

typedef enum {
    LOOKUP_PENDING,
    LOOKUP_FOUND,
    LOOKUP_NOT_FOUND,
    LOOKUP_NO_RESOURCES, /* This process is short of descriptors or threads. */
} LookupState;

/* Addresses and localhost names need no resolver, so they are never pending. */
Lookup *lookup_start(Str host);
void lookup_free(Lookup *lookup); /* In any state. NULL is fine. */

LookupState lookup_state(const Lookup *lookup);
int lookup_descriptor(const Lookup *lookup); /* Of one that was pending: readable when it ends. */
const struct addrinfo *lookup_addresses(const Lookup *lookup); /* NULL unless found. */
const char *lookup_problem(const Lookup *lookup); /* Of one that has ended without any. */
/* One of those addresses with a port, for connect(). */
struct sockaddr_storage lookup_with_port(const struct addrinfo *address, int port);

/* "localhost" and all names under it, in lower case. They mean loopback, whatever DNS says. */
bool lookup_is_localhost(Str host);
