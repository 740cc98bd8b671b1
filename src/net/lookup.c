#include "net/lookup.h"

#include <errno.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define MAX_THREADS 4096
#define DESCRIPTORS_PER_LOOKUP 4

struct Lookup {
    atomic_int owners;
    _Atomic LookupState state; /* Publishes the addresses. */
    struct addrinfo *addresses;
    int finished; /* An eventfd, or -1. */
    char *host;
};

static atomic_int running_threads;

bool lookup_is_localhost(Str host)
{
    if (str_ends_with(host, STR(".")))
        host.len--;
    return str_eq(host, STR("localhost")) || str_ends_with(host, STR(".localhost"));
}

/* A resolver that cannot open a socket may report just that the name is unknown. */
static bool has_descriptors(void)
{
    int opened[DESCRIPTORS_PER_LOOKUP];
    size_t count = 0;
    while (count < COUNT_OF(opened) && (opened[count] = eventfd(0, EFD_CLOEXEC)) >= 0)
        count++;
    for (size_t i = 0; i < count; i++)
        close(opened[i]);
    return count == COUNT_OF(opened);
}

/* A NULL host gives the loopback addresses. */
static int resolve(const char *host, int flags, struct addrinfo **addresses)
{
    struct addrinfo hints = {.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    return getaddrinfo(host, "0", &hints, addresses);
}

static void *run_lookup(void *arg)
{
    Lookup *lookup = arg;
    errno = 0;
    if (resolve(lookup->host, 0, &lookup->addresses) == 0)
        lookup->state = LOOKUP_FOUND;
    else if (errno == EMFILE || errno == ENFILE || !has_descriptors())
        lookup->state = LOOKUP_NO_RESOURCES;
    else
        lookup->state = LOOKUP_NOT_FOUND;
    eventfd_write(lookup->finished, 1);
    lookup_free(lookup);
    running_threads--;
    return NULL;
}

/* Not thread_start(), which aborts: tenants choose how many of these there are. */
static bool start_thread(Lookup *lookup)
{
    pthread_t thread;
    lookup->owners++;
    if (++running_threads > MAX_THREADS || pthread_create(&thread, NULL, run_lookup, lookup) != 0) {
        running_threads--;
        lookup->owners--;
        return false;
    }
    pthread_detach(thread);
    return true;
}

Lookup *lookup_start(Str host)
{
    Lookup *lookup = NEW(Lookup);
    lookup->owners = 1;
    lookup->finished = -1;
    lookup->host = must(strndup(host.len ? host.ptr : "", host.len));

    const char *literal = lookup_is_localhost(host) ? NULL : lookup->host;
    if (resolve(literal, AI_NUMERICHOST, &lookup->addresses) == 0) {
        lookup->state = LOOKUP_FOUND;
        return lookup;
    }
    lookup->finished = eventfd(0, EFD_CLOEXEC);
    if (lookup->finished < 0 || !start_thread(lookup))
        lookup->state = LOOKUP_NO_RESOURCES;
    return lookup;
}

void lookup_free(Lookup *lookup)
{
    if (!lookup || --lookup->owners > 0)
        return;
    if (lookup->addresses)
        freeaddrinfo(lookup->addresses);
    if (lookup->finished >= 0)
        close(lookup->finished);
    free(lookup->host);
    free(lookup);
}

LookupState lookup_state(const Lookup *lookup)
{
    return lookup->state;
}

int lookup_descriptor(const Lookup *lookup)
{
    return lookup->finished;
}

const struct addrinfo *lookup_addresses(const Lookup *lookup)
{
    return lookup->state == LOOKUP_FOUND ? lookup->addresses : NULL;
}

const char *lookup_problem(const Lookup *lookup)
{
    return lookup->state == LOOKUP_NOT_FOUND
               ? "the host name does not resolve"
               : "no descriptor or thread is left for looking up the host name";
}

struct sockaddr_storage lookup_with_port(const struct addrinfo *address, int port)
{
    union {
        struct sockaddr_storage any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } out = {0};
    memcpy(&out, address->ai_addr, address->ai_addrlen);
    *(address->ai_family == AF_INET ? &out.v4.sin_port : &out.v6.sin6_port) = htons((uint16_t)port);
    return out.any;
}
