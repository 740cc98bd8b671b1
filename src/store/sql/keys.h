/* keys.h: the table of keys that destinations may be sealed under. The last is the active one, and
 * there are others only until a rekey has ended. Each runs in the caller's transaction. */
#pragma once

#include "store/keyring.h"
#include "store/sql/db.h"

typedef enum { KEYS_NONE, KEYS_CURRENT, KEYS_NEED_REKEY } KeysState;

/* Derives the keyring, and fails the transaction unless it has every key in the table. */
KeysState keys_read(Db *db, EncryptionSecrets secrets, Keyring *keyring);
/* The same, but it gives a new store its first key. Returns whether a rekey is needed. */
bool keys_unlock(Db *db, EncryptionSecrets secrets, Keyring *keyring);

/* What to seal with. No rekey can retire it until the transaction has ended. If this node lacks
 * it, the transaction has failed. */
StoreKey keys_active(Db *db, const Keyring *keyring);
void keys_activate_current(Db *db, const Keyring *keyring);
