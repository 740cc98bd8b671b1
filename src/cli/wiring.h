/* wiring.h: turns the settings into what each layer takes, for the server and for the commands that
 * must reach the same things in the same way. What it returns borrows from them. */
#pragma once

#include "destinations/registry.h"
#include "net/tls_identity.h"
#include "redis/client.h"
#include "store/postgres/postgres_store.h"

/* It must not move once it is filled in. */
typedef struct {
    OutboundRules tenants;
    /* The operator's own, which may be anywhere, so there is no guard. */
    OutboundRules sink, queue;
    const Registry *registry;
} WaysOut;

MUST_USE bool wire_ways_out(Arena *arena, const Settings *settings, WaysOut *ways, Error *err);

EncryptionSecrets wire_encryption(const Settings *settings);
PostgresOptions wire_postgres(const Settings *settings);
RedisOptions wire_redis(const Settings *settings);
IdentityFiles wire_tls(const Settings *settings); /* With no certificate, there is no TLS. */
