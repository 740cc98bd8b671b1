/* Joins the parts: decides which thread and which connection each call runs on. */
#include "store/sqlite/sqlite_store.h"

#include "base/log.h"
#include "base/pool.h"
#include "store/sql/sql_store.h"
#include "store/sqlite/bulk.h"
#include "store/sqlite/deliveries.h"
#include "store/sqlite/event_loading.h"
#include "store/sqlite/removal.h"
#include "store/sqlite/rollups.h"
#include "store/sqlite/schema.h"
#include "store/sqlite/streams/tables.h"
#include "store/sqlite/writer.h"
#include "store/transition.h"

#define CLAIM_READER_THREADS 2
#define MAX_READERS 16

typedef struct {
    SqlStore sql;
    StorePaths paths;
    Db *db; /* The writer's, once that has started. */
    Indexer *indexer;
    Writer *writer;
    Pool *claim_readers;
    LogThrottle claim_failure_log;
} SqliteStore;

static SqliteStore *self_of(Store *store)
{
    return CONTAINER_OF(store, SqliteStore, sql.store);
}

static void close_store(Store *store)
{
    SqliteStore *self = self_of(store);
    pool_free(self->claim_readers);
    committer_stop(self->sql.committer);
    writer_free(self->writer);
    db_pool_free(self->sql.pool);
    indexer_stop(self->indexer);
    db_close(self->db); /* Last, so that it folds the log into the file and removes it. */
    free(self);
}

typedef struct {
    Op op;
    SqliteStore *self;
    Claim *claim;
} ClaimRead;

static void read_claim(Op *op)
{
    ClaimRead *read = CONTAINER_OF(op, ClaimRead, op);
    SqliteStore *self = read->self;
    Claim *claim = read->claim;
    free(read);

    Error err;
    Db *db = sql_store_begin(&self->sql.store, &err);
    if (db)
        deliveries_read_claim(db, claim);
    if (db && sql_store_end(&self->sql.store, db, &err)) {
        committer_submit(self->sql.committer, &claim->change);
        return;
    }
    if (log_throttle_allows(&self->claim_failure_log, 1))
        log_error("cannot read waiting deliveries", LOG_TEXT("error", err.message));
    delivery_free_all(&claim->deliveries);
    op_complete(claim->change.done);
}

/* For a change that writes nothing. No other node can have changed its tenant. */
static void answer_at_once(Change *change)
{
    change->committed = true;
    op_complete(change->done);
}

static void submit(Store *store, Change *change)
{
    SqliteStore *self = self_of(store);
    if (change->kind == CHANGE_ACCEPT && CONTAINER_OF(change, Accept, change)->only_check) {
        answer_at_once(change);
        return;
    }
    if (change->kind != CHANGE_CLAIM) {
        committer_submit(self->sql.committer, change);
        return;
    }
    Claim *claim = CONTAINER_OF(change, Claim, change);
    if (claim->limits.is_paused) { /* Looking would only fill the caches with its backlog. */
        transition_admit(claim, NULL);
        transition_end_claim(claim, TIME_NEVER);
        answer_at_once(change);
        return;
    }
    ClaimRead *read = NEW(ClaimRead);
    *read = (ClaimRead){{.resume = read_claim}, self, claim};
    pool_submit(self->claim_readers, &read->op);
}

static bool write_and_wait(Store *store, SqlWork *write, void *arg, Error *err)
{
    WriteJob job = {{.kind = CHANGE_PRIVATE}, write, arg};
    chore_nudge(&store->disk_check);
    return committer_run(self_of(store)->sql.committer, &job.change, err);
}

static void add_notice(Store *store, Db *db, const Event *notice)
{
    (void)db;
    writer_add_notice(self_of(store)->writer, notice);
}

static void draw_seqs(Store *store, Db *db, Seq *seqs, size_t count)
{
    (void)db;
    for (size_t i = 0; i < count; i++)
        seqs[i] = writer_draw_seq(self_of(store)->writer);
}

typedef struct {
    RetryRequest request;
    bool has_event;
} RetryJob;

static void write_retry(Db *db, void *arg)
{
    RetryJob *job = arg;
    job->has_event = db_query_int(db, "SELECT 1 FROM events WHERE seq = ?",
                                  ARGS(SQL_INT(job->request.event)), false);
    if (job->has_event)
        deliveries_owe_retry(db, &job->request);
}

static bool request_retry(Store *store, const Event *event, const Destination *destination,
                          Micros now, Error *err)
{
    RetryJob job = {.request = {.event = event->seq,
                                .ordering_key = event->ordering_key,
                                .destination = destination,
                                .now = now}};
    Db *db = sql_store_begin(store, err);
    if (!db)
        return false;
    deliveries_count_attempts(db, &job.request);
    return sql_store_end(store, db, err) && write_and_wait(store, write_retry, &job, err) &&
           (job.has_event || fail(err, ERR_NOT_FOUND, "event not found"));
}

static bool catch_up(Store *store, Error *err)
{
    return indexer_catch_up(self_of(store)->indexer, err);
}

static bool remove_events(Store *store, SeqList events, Unfinished unfinished, size_t *spared,
                          Error *err)
{
    return removal_run(store, self_of(store)->indexer, events, unfinished, spared, err);
}

static bool empty_logs(Store *store, Error *err)
{
    SqliteStore *self = self_of(store);
    bool ok = sqlite_empty_log(indexer_borrow(self->indexer), err);
    indexer_give_back(self->indexer);
    return ok && writer_empty_log(self->writer, self->sql.committer, err);
}

static const RemovalOps removal_ops = {
    .batch_events = REMOVAL_BATCH_EVENTS,
    .event_bytes = REMOVAL_EVENT_BYTES,
    .events_by_tenant = "events_by_tenant i CROSS JOIN events e USING (seq)",
    .measure = removal_measure,
    .catch_up = catch_up,
    .remove = remove_events,
    .cut_off = removal_cut_off,
    .empty_logs = empty_logs,
};

static const StoreOps sqlite_ops = {
    .close = close_store,
    .is_writable = sql_store_is_writable,
    .submit = submit,
    .visit_waiting_lanes = sql_store_visit_waiting_lanes,
    .load_events = sqlite_load_events,
    .request_retry = request_retry,
    .post_notice = sql_store_post_notice,
    .load_tenants = sql_store_load_tenants,
    .edit_tenant = sql_store_edit_tenant,
    .list_tenants = sql_store_list_tenants,
    .list_events = sql_store_list_events,
    .list_attempts = sql_store_list_attempts,
};

static const HistoryLayout layout = {
    .watermark = "SELECT watermark FROM progress",
    .blocks = "stream_blocks",
    .matched_ids = "json_each(r.matched_ids)",
    .is_result_of = "IN (SELECT * FROM (",
};

static bool open_reader(void *context, Db **out, Error *err)
{
    /* Each commit by the writer empties a reader's cache, so a large one would be wasted. */
    static const char settings[] = "PRAGMA main.cache_size = -256;"
                                   "PRAGMA indexes.cache_size = -256;"
                                   "PRAGMA temp_store = MEMORY;";
    const StorePaths *paths = context;
    if (!sqlite_open(paths->store, DB_READ, out, err))
        return false;
    stream_tables_install(*out);
    if (sqlite_attach(*out, paths->index, "indexes", err) && sqlite_configure(*out, settings, err))
        return true;
    db_close(*out);
    return false;
}

static bool open_main_file(SqliteStore *self, EncryptionSecrets secrets, Error *err)
{
    if (!sqlite_open(self->paths.store, DB_WRITE, &self->db, err) || !schema_prepare(self->db, err))
        return false;
    db_begin(self->db, TIME_NEVER);
    keys_unlock(self->db, secrets, &self->sql.keyring);
    deliveries_recover(self->db);
    return db_end(self->db, err);
}

bool sqlite_store_open(const DataDir *dir, EncryptionSecrets secrets, Store **out, Error *err)
{
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); /* Or every allocation takes one global lock. */

    SqliteStore *self = NEW(SqliteStore);
    self->paths = (StorePaths){dir->store_path, dir->index_path};
    self->sql.store.ops = &sqlite_ops;
    self->sql.write = write_and_wait;
    self->sql.add_notice = add_notice;
    self->sql.draw_seqs = draw_seqs;
    self->sql.bulk = &sqlite_bulk;
    self->sql.layout = &layout;
    self->sql.tenant_queries = TENANT_QUERIES("IN (SELECT value FROM json_each($2))");
    self->sql.held_by_event = "held";
    self->sql.waiting_by_event = "waiting";
    self->sql.attempts_by_event = "attempts_by_event i CROSS JOIN attempts a USING (seq)";
    self->sql.removal = &removal_ops;
    self->sql.rollups = &sqlite_rollups;
    pthread_mutex_init(&self->sql.rollup_lock, NULL);
    self->sql.pool = db_pool_new(MAX_READERS, open_reader, &self->paths);
    self->claim_readers = pool_new("claims", CLAIM_READER_THREADS);
    if (!open_main_file(self, secrets, err) || !indexer_start(self->paths, &self->indexer, err) ||
        !writer_open(self->db, self->indexer, dir->index_path, &self->writer, err)) {
        close_store(&self->sql.store);
        return fail_within(err, "cannot open %s", dir->store_path);
    }
    self->sql.committer = committer_start(writer_as_committer(self->writer));
    *out = &self->sql.store;
    return true;
}
