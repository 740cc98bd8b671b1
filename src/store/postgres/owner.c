#include "store/postgres/owner.h"

#include "base/crypto.h"
#include "store/postgres/batch/batch.h"
#include "store/postgres/wire.h"
#include "store/sql/db_pool.h"
#include "store/sql/lanes.h"

#include <pthread.h>

#define COMMIT_TIMEOUT SECONDS(8)
#define RENEWALS_PER_LEASE 3

struct Owner {
    /* The committer's. */
    DbPool *connection;
    int64_t id;
    int64_t ticket, last_committed_ticket;
    int64_t held;
    Micros renewed_at;
    bool was_cut_off;

    _Atomic Micros lease; /* 0 once it has retired. */
    _Atomic int64_t oldest_valid_ticket;
    _Atomic Micros valid_until;

    pthread_mutex_t watcher_lock;
    StoreWatcher watcher;
};

Owner *owner_new(PostgresTarget *target, Micros lease)
{
    Owner *owner = NEW(Owner);
    owner->connection = db_pool_new(1, postgres_open_preparing, target);
    owner->id = 1 + (int64_t)random_below(INT64_MAX);
    owner->lease = lease;
    pthread_mutex_init(&owner->watcher_lock, NULL);
    return owner;
}

void owner_free(Owner *owner)
{
    if (!owner)
        return;
    db_pool_free(owner->connection);
    free(owner);
}

void owner_retire(Owner *owner)
{
    owner->lease = 0;
}

void owner_watch(Owner *owner, StoreWatcher watcher)
{
    pthread_mutex_lock(&owner->watcher_lock);
    owner->watcher = watcher;
    pthread_mutex_unlock(&owner->watcher_lock);
}

static void tell_watcher(Owner *owner, StoreNews news)
{
    pthread_mutex_lock(&owner->watcher_lock);
    if (owner->watcher.on_news)
        owner->watcher.on_news(owner->watcher.context, news);
    pthread_mutex_unlock(&owner->watcher_lock);
}

bool owner_still_holds(Owner *owner, const Delivery *delivery)
{
    return clock_monotonic() < owner->valid_until && delivery->ticket >= owner->oldest_valid_ticket;
}

/* It comes first in every batch. The lock on the row makes an adoption, or an earlier batch whose
 * connection was lost, finish before this one looks at anything. */
static Rows renew_lease(Owner *owner, Db *db)
{
    return db_query(db,
                    "INSERT INTO owners VALUES ($1, clock_timestamp() + $2 * interval '1 us')"
                    " ON CONFLICT (id) DO UPDATE SET expires_at = excluded.expires_at"
                    " RETURNING xmax = 0",
                    ARGS(SQL_INT(owner->id), SQL_INT(owner->lease)));
}

/* A batch that seemed to fail may have committed, and then nobody has what it made held. */
static void release_doubtful(Owner *owner, Db *db)
{
    if (owner->ticket > owner->last_committed_ticket + 1)
        db_query(db,
                 "UPDATE deliveries SET owner = 0, ticket = 0"
                 " WHERE owner <> 0 AND owner = $1 AND ticket > $2",
                 ARGS(SQL_INT(owner->id), SQL_INT(owner->last_committed_ticket)));
}

static bool try_commit(Owner *owner, const List *batch, Error *err)
{
    Micros started = clock_monotonic();
    Db *db = db_pool_begin(owner->connection, COMMIT_TIMEOUT, err);
    if (!db)
        return false;
    owner->ticket++;
    Rows renewal = renew_lease(owner, db);
    release_doubtful(owner, db);
    int64_t growth = batch_apply(db, batch, (Stamp){owner->id, owner->ticket});

    if (rows_next(&renewal) && row_int(&renewal)) { /* It is new, or has been adopted. */
        owner->oldest_valid_ticket = owner->ticket;
        tell_watcher(owner, NEWS_LEASE_BEGUN);
    }
    if (!db_pool_end(owner->connection, db, err))
        return false;
    owner->held += growth;
    owner->last_committed_ticket = owner->ticket;
    owner->renewed_at = started;
    owner->valid_until = started + owner->lease;
    return true;
}

static bool commit(void *arg, const List *batch, Error *err)
{
    Owner *owner = arg;
    if (!try_commit(owner, batch, err)) {
        owner->was_cut_off |= err->kind != ERR_INTERNAL;
        return false;
    }
    if (owner->was_cut_off)
        tell_watcher(owner, NEWS_RECONNECTED);
    owner->was_cut_off = false;
    return true;
}

static Micros next_renewal(void *arg)
{
    const Owner *owner = arg;
    bool needs_lease = owner->held > 0 && owner->lease > 0;
    return needs_lease ? owner->renewed_at + owner->lease / RENEWALS_PER_LEASE : TIME_NEVER;
}

CommitterOptions owner_as_committer(Owner *owner)
{
    return (CommitterOptions){.commit = commit, .follow_up = next_renewal, .context = owner};
}

void owners_adopt_expired(Db *db, Adoption *adoption)
{
    Columns expired = {0};
    for (Rows rows = db_query(db,
                              "DELETE FROM owners WHERE id IN (SELECT id FROM owners"
                              "  WHERE expires_at <= now() FOR UPDATE SKIP LOCKED) RETURNING id",
                              NO_ARGS);
         rows_next(&rows);)
        columns_add_row(&expired, ARGS(SQL_INT(row_int(&rows))));

    /* A statement of its own, so that it sees all that they committed before they were locked. */
    adoption->found_expired = expired.row_count > 0;
    if (adoption->found_expired) {
        db_send(db, LANES_CHARGE_LOST("owner = ANY ($1)", "$2", "$3"),
                columns_args(&expired, ARGS(SQL_INT(clock_wall()), SQL_INT(ONE_ATTEMPT))));
        adoption->deliveries = db_run(db,
                                      "UPDATE deliveries SET owner = 0, ticket = 0"
                                      " WHERE owner <> 0 AND owner = ANY ($1)",
                                      columns_args(&expired, NO_ARGS));
    }
    columns_free(&expired);

    adoption->next_expiry_in =
        db_query_int(db,
                     "SELECT (extract(epoch FROM expires_at - now()) * 1e6)::bigint FROM owners"
                     " ORDER BY expires_at LIMIT 1",
                     NO_ARGS, TIME_NEVER);
}
