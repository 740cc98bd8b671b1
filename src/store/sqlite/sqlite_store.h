/* sqlite_store.h: the embedded store. */
#pragma once

#include "store/keyring.h"
#include "store/sqlite/data_dir.h"
#include "store/store.h"

/* Migrates it, checks the secret, and puts what the last run held back to waiting. The folder must
 * stay locked until the store is closed. */
MUST_USE bool sqlite_store_open(const DataDir *dir, EncryptionSecrets secrets, Store **out,
                                Error *err);
