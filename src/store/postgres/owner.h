/* owner.h: one of this node's writers as the holder of deliveries, and the adoption of those whose
 * holder is gone.
 *
 * Every commit renews the owner's lease, and it commits for that alone only while it holds
 * something. Each batch has a ticket, which it stamps on what it makes held. So a Settle that
 * comes after an adoption, or comes twice, finds no row and changes nothing. */
#pragma once

#include "store/committer.h"
#include "store/postgres/postgres_db.h"
#include "store/store.h"

typedef struct Owner Owner;

Owner *owner_new(PostgresTarget *target, Micros lease);
void owner_free(Owner *owner); /* NULL is fine. */

CommitterOptions owner_as_committer(Owner *owner);

/* Any thread. */
void owner_retire(
    Owner *owner); /* Each commit from now on ends the lease, in place of renewing it. */
void owner_watch(Owner *owner, StoreWatcher watcher);
bool owner_still_holds(Owner *owner, const Delivery *delivery);

/* In the caller's transaction. */
void owners_adopt_expired(Db *db, Adoption *adoption);
