#include "store/sql/keys.h"

#define SALT_BYTES 16

KeysState keys_read(Db *db, EncryptionSecrets secrets, Keyring *keyring)
{
    KeysState state = KEYS_NONE;
    Error err = {0};
    for (Rows rows = db_query(db, "SELECT salt, proof FROM keys", NO_ARGS); rows_next(&rows);) {
        Str salt = row_str(&rows);
        if (state == KEYS_NONE)
            *keyring = keyring_derive(secrets, salt);
        const CipherKey *key = keyring_find(keyring, row_str(&rows));
        if (!key)
            error_set(&err, ERR_INVALID,
                      "the store is encrypted under a secret that is not AES_ENCRYPTION_SECRET%s",
                      secrets.previous.len
                          ? ", nor AES_ENCRYPTION_SECRET_PREVIOUS"
                          : "; to change it, keep the old one as AES_ENCRYPTION_SECRET_PREVIOUS "
                            "until \"postern rekey\" has finished");
        state = state == KEYS_NONE && key == keyring->keys ? KEYS_CURRENT : KEYS_NEED_REKEY;
    }
    db_fail(db, &err);
    return state;
}

bool keys_unlock(Db *db, EncryptionSecrets secrets, Keyring *keyring)
{
    KeysState state = keys_read(db, secrets, keyring);
    if (state == KEYS_NONE) {
        Arena scratch = {0};
        Str salt = random_bytes(&scratch, SALT_BYTES);
        *keyring = keyring_derive(secrets, salt);
        db_run(db, "INSERT INTO keys VALUES (1, $1, $2)",
               ARGS(SQL_BLOB(salt), SQL_BLOB(keyring_prove(keyring, &scratch))));
        arena_release(&scratch);
    }
    return state == KEYS_NEED_REKEY;
}

StoreKey keys_active(Db *db, const Keyring *keyring)
{
    Rows row = db_query(db, "SELECT id, proof FROM active_key", NO_ARGS);
    if (rows_next(&row)) {
        StoreKey active = {.id = row_int(&row)};
        if ((active.key = keyring_find(keyring, row_str(&row))))
            return active;
    }
    Error err;
    error_set(&err, ERR_UNAVAILABLE,
              "the store has been rekeyed: restart this node with the new AES_ENCRYPTION_SECRET");
    db_fail(db, &err);
    return (StoreKey){.key = keyring->keys};
}

void keys_activate_current(Db *db, const Keyring *keyring)
{
    StoreKey active = keys_active(db, keyring);
    if (active.key == keyring->keys)
        return;
    /* Every key has the one salt, so nodes that were given this secret have derived it already. */
    Arena scratch = {0};
    db_run(db,
           "INSERT INTO keys SELECT id + 1, salt, $1 FROM keys WHERE id = $2"
           " ON CONFLICT DO NOTHING",
           ARGS(SQL_BLOB(keyring_prove(keyring, &scratch)), SQL_INT(active.id)));
    arena_release(&scratch);
}
