/* postgres_store.h: the store that any number of nodes can share. */
#pragma once

#include "store/keyring.h"
#include "store/store.h"

typedef struct {
    Str url, deployment_id;
    EncryptionSecrets encryption_secrets;
    Micros lease; /* How long a silent node keeps the deliveries that it holds. */
} PostgresOptions;

/* Creates or migrates the deployment's schema, and checks the secret. */
MUST_USE bool postgres_store_open(PostgresOptions options, Store **out, Error *err);
