/* hashes.h: a tenant and a destination, from the Redis hashes that Outpost keeps them in. Pure. */
#pragma once

#include "base/crypto.h"
#include "model/tenant.h"
#include "redis/protocol.h"

/* In each, `damage` says why it cannot be read, and is otherwise empty. `digest` changes with every
 * change to it, and reveals nothing of it. */
typedef struct {
    Destination destination;
    Str damage, digest;
    bool is_locked; /* The damage is that its secrets do not decrypt. */
} OutpostDestination;

typedef struct {
    Str id;
    bool exists;
    Str damage, digest;
    StrMap metadata;
    Micros created_at, updated_at;
    OutpostDestination *destinations; /* Oldest first. */
    size_t destination_count;
} OutpostTenant;

CipherKey outpost_cipher_key(Str secret);

Str hash_field(RedisReply hash, const char *name); /* The zero Str when absent. */
bool hash_is_live(RedisReply hash);
/* Of two that may be copies, the one with that id that was changed last. Nil if neither has it. */
RedisReply hash_choose(RedisReply first, RedisReply second, Str id);

/* Leaves its destinations to the caller. */
OutpostTenant tenant_from_hash(Arena *arena, Str id, RedisReply hash);
/* `summary` is its entry in the tenant's list. */
OutpostDestination destination_from_hash(Arena *arena, const CipherKey *key, Str tenant_id,
                                         RedisReply hash, Str summary);
