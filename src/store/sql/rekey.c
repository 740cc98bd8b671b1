#include "store/rekey.h"

#include "store/sql/keys.h"
#include "store/sql/sql_store.h"

#include <unistd.h>

#define MAX_PASSES 40

#define STALE_DESTINATIONS                                                                  \
    "SELECT lane, tenant_id, id, sealed FROM destinations WHERE lane > $1 AND key_id <> $2" \
    " ORDER BY lane LIMIT 500"

typedef struct {
    const Keyring *keyring;
    bool is_shared;
    LaneId after; /* Where the batch begins. */

    /* What the last transaction came to. */
    LaneId last;
    size_t resealed;
    bool has_old_keys;
} Rekey;

typedef struct {
    LaneId lane;
    Str sealed;
} Resealed;

static void activate(Db *db, void *arg)
{
    keys_activate_current(db, ((Rekey *)arg)->keyring);
}

static int64_t current_key_id(Db *db, const Rekey *rekey)
{
    StoreKey active = keys_active(db, rekey->keyring);
    Error err = {0};
    if (active.key != rekey->keyring->keys)
        error_set(&err, ERR_CONFLICT, "another rekey, to a different secret, has begun");
    db_fail(db, &err);
    return active.id;
}

/* What they hold stays the same, so no version moves and no node's cache is disturbed. */
static void reseal_batch(Db *db, void *arg)
{
    Rekey *rekey = arg;
    Arena arena = {0};
    Resealed *batch = NULL;
    Error err = {0};
    int64_t key_id = current_key_id(db, rekey);
    /* It waits for no row, so it cannot deadlock with an edit. The next pass takes those. */
    Rows rows = db_query(
        db, rekey->is_shared ? STALE_DESTINATIONS " FOR UPDATE SKIP LOCKED" : STALE_DESTINATIONS,
        ARGS(SQL_INT(rekey->after), SQL_INT(key_id)));
    for (rekey->resealed = 0; rows_next(&rows);) {
        Resealed item = {.lane = rekey->last = row_int(&rows)};
        Destination destination = {.tenant_id = row_copy(&rows, &arena)};
        destination.id = row_copy(&rows, &arena);
        item.sealed = row_str(&rows);
        if (!keyring_reseal(rekey->keyring, &arena, &destination, &item.sealed, &err))
            db_fail(db, &err);
        ARENA_APPEND(&arena, batch, rekey->resealed, item);
    }
    for (size_t i = 0; i < rekey->resealed; i++)
        db_send(db, "UPDATE destinations SET key_id = $1, sealed = $2 WHERE lane = $3",
                ARGS(SQL_INT(key_id), SQL_BLOB(batch[i].sealed), SQL_INT(batch[i].lane)));
    arena_release(&arena);
}

static void retire_unused_keys(Db *db, void *arg)
{
    Rekey *rekey = arg;
    SqlArgs current = ARGS(SQL_INT(current_key_id(db, rekey)));
    if (rekey->is_shared) /* Waits for edits that chose their key before this one was active. */
        db_send(db, "SELECT id FROM keys WHERE id < $1 FOR UPDATE", current);
    db_send(db,
            "DELETE FROM keys WHERE id < $1"
            " AND NOT EXISTS (SELECT 1 FROM destinations WHERE key_id = keys.id)",
            current);
    rekey->has_old_keys = db_query_int(db, "SELECT count(*) FROM keys WHERE id < $1", current, 0);
}

static bool make_pass(Store *store, Rekey *rekey, size_t *count, Error *err)
{
    for (rekey->after = 0;; rekey->after = rekey->last) {
        if (!sql_store_write(store, reseal_batch, rekey, err))
            return false;
        if (!rekey->resealed)
            return sql_store_write(store, retire_unused_keys, rekey, err);
        *count += rekey->resealed;
    }
}

bool store_rekey(Store *store, size_t *count, Error *err)
{
    Rekey rekey = {.keyring = &sql_store_of(store)->keyring, .is_shared = store_is_shared(store)};
    if (!sql_store_write(store, activate, &rekey, err))
        return false;
    for (int pass = 1;; pass++) {
        if (!make_pass(store, &rekey, count, err))
            return false;
        if (!rekey.has_old_keys)
            break;
        if (pass == MAX_PASSES)
            return fail(err, ERR_UNAVAILABLE, "some destinations stay locked; run this again");
        usleep(STORE_RETRY_DELAY);
    }
    /* The old secret would open what the logs still hold. If a reader keeps them, they are soon
     * written over. */
    const RemovalOps *removal = sql_store_removal(store);
    if (removal->empty_logs)
        removal->empty_logs(store, &(Error){0});
    return true;
}
