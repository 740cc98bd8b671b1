/* A resolver that sends no query. Every name under .test is 127.0.0.1, and no other name exists.
 * Those under .hanging.test get no answer while SHIM_CONTROLS holds a file named hang.
 * N.many.test has N addresses, from 127.0.0.N down to 127.0.0.1. */
#include <dlfcn.h>
#include <limits.h>
#include <netdb.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool ends_with(const char *name, const char *suffix)
{
    return strlen(name) >= strlen(suffix) &&
           strcmp(name + strlen(name) - strlen(suffix), suffix) == 0;
}

static void wait_while_hanging(void)
{
    char request[PATH_MAX];
    snprintf(request, sizeof request, "%s/hang", getenv("SHIM_CONTROLS"));
    while (access(request, F_OK) == 0)
        sleep(1); /* Thousands may be waiting. */
}

static int resolve_literal(const char *name, const char *service, const struct addrinfo *hints,
                           struct addrinfo **found)
{
    struct addrinfo numeric = hints ? *hints : (struct addrinfo){0};
    numeric.ai_flags |= AI_NUMERICHOST;
    __typeof__(&getaddrinfo) real = dlsym(RTLD_NEXT, "getaddrinfo");
    return real(name, service, &numeric, found);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                struct addrinfo **found)
{
    if (!name || (hints && hints->ai_flags & AI_NUMERICHOST) || !ends_with(name, ".test"))
        return resolve_literal(name, service, hints, found);
    if (ends_with(name, ".hanging.test"))
        wait_while_hanging();

    for (long left = ends_with(name, ".many.test") ? strtol(name, NULL, 10) : 1; left; left--) {
        char address[32];
        snprintf(address, sizeof address, "127.0.0.%ld", left);
        int failure = resolve_literal(address, service, hints, found);
        if (failure)
            return failure;
        while (*found)
            found = &(*found)->ai_next;
    }
    return 0;
}
