/* keyring.h: encrypts what a destination must keep secret: its config, which can hold passwords and
 * headers, its credentials, and its delivery metadata. Read-only once made.
 *
 * A node opens with any key that it has, but seals with the one that the store calls active. So
 * nodes that have been given a new secret go on writing what the others can read, until a rekey. */
#pragma once

#include "base/crypto.h"
#include "model/tenant.h"

typedef struct {
    Str current;
    Str previous; /* Optional. */
} EncryptionSecrets;

typedef struct {
    CipherKey keys[2]; /* The current secret's comes first. */
    size_t count;
} Keyring;

/* A key as the store knows it. */
typedef struct {
    int64_t id; /* Stored beside each sealed value. */
    const CipherKey *key;
} StoreKey;

Keyring keyring_derive(EncryptionSecrets secrets, Str salt); /* Slow. */

/* What a store keeps of the current key. It reveals nothing without the operator's secret. */
Str keyring_prove(const Keyring *keyring, Arena *arena);
const CipherKey *keyring_find(const Keyring *keyring, Str proof); /* Or NULL. */

/* A sealed value is bound to the destination's tenant and id, and opens under no other. */
Str keyring_seal(StoreKey key, Arena *arena, const Destination *destination);
MUST_USE bool keyring_open(const Keyring *keyring, Arena *arena, Str sealed,
                           Destination *destination, Error *err);
/* Seals it afresh, under the current key. It reads only the destination's two ids. */
MUST_USE bool keyring_reseal(const Keyring *keyring, Arena *arena, const Destination *destination,
                             Str *sealed, Error *err);
