/* tenants.h: tenants and destinations as rows. Each runs in the caller's transaction. */
#pragma once

#include "store/bulk.h"
#include "store/keyring.h"
#include "store/sql/db.h"
#include "store/store.h"

void tenants_list(Db *db, const TenantQuery *query, Arena *arena, TenantPage *page);
/* False, with nothing changed, if the stored tenant is not the one that the edit was decided on. */
MUST_USE bool tenants_edit(Db *db, const Keyring *keyring, const TenantEdit *edit);
MUST_USE bool tenants_revise(Db *db, const Keyring *keyring, const TenantRevision *revision);
/* What a Settle that has been reviewed does to its tenant and destination. */
bool tenants_are_changed_by(const Settle *settle);
void tenants_apply_settle(Db *db, Settle *settle);
void tenants_begin_epoch(Db *db, Str tenant_id);
