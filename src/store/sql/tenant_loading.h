/* tenant_loading.h: reads many tenants, with their destinations, in two statements. */
#pragma once

#include "store/keyring.h"
#include "store/sql/db.h"

typedef struct {
    const char *tenants, *destinations;
} TenantQueries;

/* The first column is about the bytes that its destinations take, if $1 asks for that. */
#define SELECT_TENANTS                                                                      \
    "SELECT CASE WHEN $1 THEN (SELECT sum(512 + length(topics) + length(filter)"            \
    "  + length(metadata) + length(sealed)) FROM destinations WHERE tenant_id = t.id) END," \
    " id, version, epoch, created_at, updated_at, metadata, controls FROM tenants t WHERE id "

#define SELECT_DESTINATIONS                                                           \
    "SELECT tenant_id, lane, version, id, type, created_at, updated_at,"              \
    " coalesce(disabled_at, $1), topics, filter, metadata, controls, enablings,"      \
    " (SELECT parked_at FROM lanes WHERE lane = d.lane AND enablings = d.enablings)," \
    " (SELECT recovered_at FROM lanes WHERE lane = d.lane), sealed"                   \
    " FROM destinations d WHERE tenant_id "

/* `is_listed` is the database's way to say "is in the JSON array $2". */
#define TENANT_QUERIES(is_listed) \
    ((TenantQueries){SELECT_TENANTS is_listed, SELECT_DESTINATIONS is_listed})

/* Runs in the caller's transaction, who is to release the tenants even if that fails. Otherwise as
 * store_load_tenants(). */
void tenants_load(Db *db, const TenantQueries *queries, const Keyring *keyring, StrList ids,
                  Tenant **out);
