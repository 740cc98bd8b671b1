/* Joins the parts. Changes go through the writers' connections, and all else through the pool. */
#include "store/postgres/postgres_store.h"

#include "base/log.h"
#include "store/postgres/batch/batch.h"
#include "store/postgres/bulk.h"
#include "store/postgres/owner.h"
#include "store/postgres/presence.h"
#include "store/postgres/removal.h"
#include "store/postgres/rollups.h"
#include "store/postgres/schema.h"
#include "store/sql/lanes.h"
#include "store/sql/records.h"
#include "store/sql/sql_store.h"

#define MAX_POOLED_CONNECTIONS 12 /* More than the API's log queries can take. */
#define MIGRATION_TIMEOUT SECONDS(600)
#define SHORTEST_PAUSE SECONDS(2)
#define LONGEST_PAUSE SECONDS(10)

/* While one waits for the disk or the network, the other keeps the server busy. More would only
 * make the batches smaller. */
#define WRITERS 2

typedef struct {
    Owner *owner;
    Committer *committer;
} Writer;

typedef struct {
    SqlStore sql;
    Arena arena;
    PostgresTarget target;
    Writer writers[WRITERS];
    Presence *presence;
} PostgresStore;

static PostgresStore *self_of(Store *store)
{
    return CONTAINER_OF(store, PostgresStore, sql.store);
}

static void close_store(Store *store)
{
    PostgresStore *self = self_of(store);
    for (size_t i = 0; i < WRITERS; i++) {
        committer_stop(self->writers[i].committer);
        owner_free(self->writers[i].owner);
    }
    presence_free(self->presence);
    db_pool_free(self->sql.pool);
    arena_release(&self->arena);
    free(self);
}

/* Always the same one, so that a tenant's changes are committed in the order of their coming. */
static Writer *writer_of(Store *store, Str tenant_id)
{
    return &self_of(store)->writers[str_hash(tenant_id) % WRITERS];
}

static bool is_writable(Store *store)
{
    PostgresStore *self = self_of(store);
    for (size_t i = 0; i < WRITERS; i++)
        if (!committer_is_healthy(self->writers[i].committer))
            return false;
    return true;
}

static void submit(Store *store, Change *change)
{
    committer_submit(writer_of(store, change_tenant_id(change))->committer, change);
}

static void owe_retry(Db *db, const Event *event, const Destination *destination, Micros now)
{
    SqlValue seq = SQL_INT(event->seq), lane = SQL_INT(destination->lane);
    if (event->ordering_key.len) {
        lanes_lock(db, destination->lane);
        if (db_query_int(db, "SELECT 1 FROM blocked WHERE event = $1 AND lane = $2",
                         ARGS(seq, lane), false))
            return;
    }
    bool had_ended =
        db_query_int(db,
                     "INSERT INTO deliveries VALUES ($1, $2, $3, 0, 1)"
                     " ON CONFLICT (event, lane) DO UPDATE"
                     " SET manual_retries = greatest(deliveries.manual_retries, 0) + 1,"
                     "  due = least(deliveries.due, $3) RETURNING xmax = 0",
                     ARGS(seq, lane, SQL_INT(now)), false);
    if (!had_ended)
        return;
    /* Only now is its last attempt sure to be visible. */
    NextState state = {.due = now, .manual_retries = 1};
    state.attempts = (int)db_query_int(
        db,
        "UPDATE deliveries SET attempts = (SELECT coalesce(max(number), 0) FROM attempts"
        "  WHERE event = $1 AND destination_id || '' = $3) WHERE event = $1 AND lane + 0 = $2"
        " RETURNING attempts",
        ARGS(seq, lane, SQL_STR(destination->id)), 0);
    db_send(db, "DELETE FROM undelivered WHERE event = $1 AND lane = $2", ARGS(seq, lane));
    DeliveryRef delivery = {event->seq, destination->lane, event->ordering_key};
    if (event->ordering_key.len && !lanes_take_turn(db, delivery, state))
        db_send(db, "DELETE FROM deliveries WHERE event = $1 AND lane + 0 = $2", ARGS(seq, lane));
}

static bool request_retry(Store *store, const Event *event, const Destination *destination,
                          Micros now, Error *err)
{
    Db *db = sql_store_begin(store, err);
    if (!db)
        return false;
    bool exists = db_query_int(db, "SELECT 1 FROM pinned_events WHERE seq = $1",
                               ARGS(SQL_INT(event->seq)), false);
    if (exists)
        owe_retry(db, event, destination, now);
    return sql_store_end(store, db, err) && (exists || fail(err, ERR_NOT_FOUND, "event not found"));
}

static void add_notice(Store *store, Db *db, const Event *notice)
{
    (void)store;
    Columns notices = {0};
    columns_add_row(&notices, EVENT_ARGS(notice));
    batch_send_notices(db, &notices);
}

static bool write_on_pool(Store *store, SqlWork *work, void *arg, Error *err)
{
    Db *db = sql_store_begin(store, err);
    if (db)
        work(db, arg);
    return db && sql_store_end(store, db, err);
}

static void watch(Store *store, StoreWatcher watcher)
{
    PostgresStore *self = self_of(store);
    for (size_t i = 0; i < WRITERS; i++)
        owner_watch(self->writers[i].owner, watcher);
}

static bool still_holds(Store *store, const Delivery *delivery)
{
    return owner_still_holds(writer_of(store, delivery_event(delivery)->tenant_id)->owner,
                             delivery);
}

static bool adopt(Store *store, Adoption *adoption, Error *err)
{
    Db *db = sql_store_begin(store, err);
    if (!db)
        return false;
    owners_adopt_expired(db, adoption);
    presence_renew(self_of(store)->presence, db);
    /* The node that was asked for an erasure may have died. */
    if (db_query_int(db, "SELECT 1 FROM erasures ORDER BY tenant_id LIMIT 1", NO_ARGS, false))
        chore_wake(&store->cleaning);
    return sql_store_end(store, db, err);
}

static bool retire_writer(Writer *writer, Error *err)
{
    Change nothing = {.kind = CHANGE_PRIVATE};
    /* Not before the queue is empty, or another node could adopt what is about to be settled. */
    if (!committer_run(writer->committer, &nothing, err))
        return false;
    owner_retire(writer->owner);
    return committer_run(writer->committer, &nothing, err);
}

static bool retire(Store *store, Error *err)
{
    PostgresStore *self = self_of(store);
    for (size_t i = 0; i < WRITERS; i++)
        if (!retire_writer(&self->writers[i], err))
            return false;
    return true;
}

static void renew_presence(Db *db, void *presence)
{
    presence_renew(presence, db);
}

static bool join(Store *store, const RosterMember *member, Error *err)
{
    Presence *presence = self_of(store)->presence;
    presence_begin(presence, member);
    return write_on_pool(store, renew_presence, presence, err);
}

static void leave(Store *store)
{
    presence_end(self_of(store)->presence);
}

static bool list_nodes(Store *store, Arena *arena, RosterEntry **entries, size_t *count, Error *err)
{
    Db *db = sql_store_begin(store, err);
    if (db)
        *count = presence_list(db, arena, entries);
    return db && sql_store_end(store, db, err);
}

static const SharingOps sharing_ops = {watch, still_holds, adopt, retire, join, leave, list_nodes};

static const StoreOps postgres_ops = {
    .close = close_store,
    .is_writable = is_writable,
    .submit = submit,
    .visit_waiting_lanes = sql_store_visit_waiting_lanes,
    .request_retry = request_retry,
    .post_notice = sql_store_post_notice,
    .load_tenants = sql_store_load_tenants,
    .edit_tenant = sql_store_edit_tenant,
    .list_tenants = sql_store_list_tenants,
    .list_events = sql_store_list_events,
    .list_attempts = sql_store_list_attempts,
    .sharing = &sharing_ops,
};

/* The planner multiplies the odds of each filter, expects a row or two, and would then read and
 * sort all that match. Each scan is meant to walk an index in order, and stop when it has a page.
 */
static const HistoryLayout layout = {
    .matched_ids = "json_array_elements_text(r.matched_ids::json)",
    .is_result_of = "= ANY (ARRAY(",
    .steer_planner = "SELECT set_config('enable_sort', 'off', true),"
                     " set_config('enable_hashjoin', 'off', true),"
                     " set_config('enable_mergejoin', 'off', true)",
};

static bool prepare_schema(PostgresStore *self, Str schema, EncryptionSecrets secrets, Error *err)
{
    Db *db = db_pool_begin(self->sql.pool, MIGRATION_TIMEOUT, err);
    if (!db)
        return false;
    postgres_migrate(db, schema);
    bool needs_rekey = keys_unlock(db, secrets, &self->sql.keyring);
    Rows row = db_query(db, "SELECT current_database()::text", NO_ARGS);
    Str database = rows_next(&row) ? row_copy(&row, &self->arena) : STR("");
    if (!db_pool_end(self->sql.pool, db, err))
        return false;
    log_info("store opened", LOG_STR("database", database), LOG_STR("schema", schema));
    if (needs_rekey)
        log_warn(
            "the store still needs AES_ENCRYPTION_SECRET_PREVIOUS: once every node has the new "
            "secret, run \"postern rekey\"");
    return true;
}

bool postgres_store_open(PostgresOptions options, Store **out, Error *err)
{
    PostgresStore *self = NEW(PostgresStore);
    Str schema = postgres_schema_name(&self->arena, options.deployment_id);
    self->target = (PostgresTarget){
        .url = arena_copy(&self->arena, options.url).ptr,
        .schema = ARENA_CONCAT(&self->arena, STR("\""), schema, STR("\"")).ptr,
        .longest_pause = LONGEST_PAUSE, /* The first transaction waits for a key to be derived. */
    };
    self->sql.store.ops = &postgres_ops;
    self->sql.write = write_on_pool;
    self->sql.add_notice = add_notice;
    self->sql.draw_seqs = postgres_draw_seqs;
    self->sql.bulk = &postgres_bulk;
    self->sql.layout = &layout;
    self->sql.tenant_queries =
        TENANT_QUERIES("= ANY (ARRAY(SELECT json_array_elements_text($2::json)))");
    self->sql.held_by_event = "held_by_event";
    self->sql.waiting_by_event = "waiting_by_event";
    self->sql.attempts_by_event = "attempts a CROSS JOIN LATERAL (SELECT a.*) i";
    self->sql.ask_time = "SELECT " POSTGRES_NOW;
    self->sql.removal = &postgres_removal;
    self->sql.rollups = &postgres_rollups;
    pthread_mutex_init(&self->sql.rollup_lock, NULL);
    self->sql.pool = db_pool_new(MAX_POOLED_CONNECTIONS, postgres_open_lasting, &self->target);
    if (!postgres_await(&self->target, err) ||
        !prepare_schema(self, schema, options.encryption_secrets, err)) {
        close_store(&self->sql.store);
        return fail_within(err, "POSTGRES_URL");
    }
    /* A frozen node's locks must not outlast its lease. */
    self->target.longest_pause = CLAMP(options.lease, SHORTEST_PAUSE, LONGEST_PAUSE);
    self->presence = presence_new();
    for (Writer *writer = self->writers; writer < self->writers + WRITERS; writer++) {
        writer->owner = owner_new(&self->target, options.lease);
        writer->committer = committer_start(owner_as_committer(writer->owner));
    }
    self->sql.committer = self->writers[0].committer;
    *out = &self->sql.store;
    return true;
}
