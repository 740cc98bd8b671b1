#include "store/keyring.h"

#include "base/json_writer.h"

#define PROOF_CONTEXT STR("key proof")

Keyring keyring_derive(EncryptionSecrets secrets, Str salt)
{
    Keyring keyring = {.keys[0] = cipher_derive_key(secrets.current, salt), .count = 1};
    if (secrets.previous.len)
        keyring.keys[keyring.count++] = cipher_derive_key(secrets.previous, salt);
    return keyring;
}

/* Returns the key that fits, or NULL. */
static const CipherKey *open_with_any(const Keyring *keyring, Arena *arena, Str context, Str sealed,
                                      Str *plain)
{
    for (size_t i = 0; i < keyring->count; i++)
        if (cipher_open(arena, &keyring->keys[i], context, sealed, plain))
            return &keyring->keys[i];
    return NULL;
}

Str keyring_prove(const Keyring *keyring, Arena *arena)
{
    return cipher_seal(arena, keyring->keys, PROOF_CONTEXT, STR(""));
}

const CipherKey *keyring_find(const Keyring *keyring, Str proof)
{
    Arena scratch = {0};
    const CipherKey *key = open_with_any(keyring, &scratch, PROOF_CONTEXT, proof, &(Str){0});
    arena_release(&scratch);
    return key;
}

static Str context_of(Arena *arena, const Destination *destination)
{
    return ARENA_CONCAT(arena, destination->tenant_id, STR("\0"), destination->id);
}

Str keyring_seal(StoreKey key, Arena *arena, const Destination *destination)
{
    JsonOut secrets = json_new_object(arena);
    json_add_strmap(secrets, "config", destination->config);
    json_add_strmap(secrets, "credentials", destination->credentials);
    json_add_strmap(secrets, "delivery_metadata", destination->delivery_metadata);
    return cipher_seal(arena, key.key, context_of(arena, destination), json_write(secrets));
}

static bool decrypt(const Keyring *keyring, Arena *arena, const Destination *destination,
                    Str sealed, Str *plain, Error *err)
{
    return open_with_any(keyring, arena, context_of(arena, destination), sealed, plain) ||
           fail(err, ERR_INTERNAL,
                "the secrets of destination \"%.*s\" of tenant \"%.*s\" do not decrypt",
                STR_ARG(destination->id), STR_ARG(destination->tenant_id));
}

bool keyring_open(const Keyring *keyring, Arena *arena, Str sealed, Destination *destination,
                  Error *err)
{
    Arena scratch = {0};
    Str plain;
    Json *secrets;
    bool opened = decrypt(keyring, &scratch, destination, sealed, &plain, err) &&
                  json_parse(&scratch, plain, &secrets, err);
    if (opened) {
        destination->config = json_to_strmap(arena, json_field(secrets, "config"));
        destination->credentials = json_to_strmap(arena, json_field(secrets, "credentials"));
        destination->delivery_metadata =
            json_to_strmap(arena, json_field(secrets, "delivery_metadata"));
    }
    arena_release(&scratch);
    return opened;
}

bool keyring_reseal(const Keyring *keyring, Arena *arena, const Destination *destination,
                    Str *sealed, Error *err)
{
    Str plain;
    if (!decrypt(keyring, arena, destination, *sealed, &plain, err))
        return false;
    *sealed = cipher_seal(arena, keyring->keys, context_of(arena, destination), plain);
    return true;
}
