#include "store/sqlite/indexer.h"

#include "base/log.h"
#include "base/thread.h"
#include "store/sqlite/schema.h"
#include "store/sqlite/scrub.h"
#include "store/sqlite/streams/blocks.h"
#include "store/sqlite/stretch.h"
#include "store/sqlite/unindex.h"

#include <unistd.h>

/* Each batch rewrites a few pages for every tenant in it, however few rows that tenant has. */
#define BATCH_ROWS 131072
#define MAX_TAIL_ROWS (3 * BATCH_ROWS)
#define PATIENCE SECONDS(5) /* How long a batch may take to fill. */

/* Raise this with any change to the layout, and the file is rebuilt. */
#define LAYOUT_VERSION 4

struct Indexer {
    Db *db; /* The index file, with the store attached. */
    pthread_mutex_t db_lock;
    pthread_t thread;
    _Atomic Seq watermark;

    pthread_mutex_t lock;
    pthread_cond_t has_work, made_progress;
    Seq committed;
    Error failure; /* Of the last batch. */
    bool stopping;
};

static const char settings[] = "PRAGMA page_size = 8192;"
                               "PRAGMA journal_mode = WAL;"
                               "PRAGMA synchronous = NORMAL;"
                               "PRAGMA secure_delete = ON;"
                               "PRAGMA temp_store = MEMORY;"
                               "PRAGMA cache_size = -4096;"
                               "PRAGMA wal_autocheckpoint = 2048;"
                               "PRAGMA journal_size_limit = 67108864;";

static const char layout[] =
    "CREATE TABLE progress (layout INT, store_id BLOB, watermark INT);" LOOKUPS_LAYOUT BLOCKS_LAYOUT
        UNINDEX_LAYOUT;

Db *indexer_borrow(Indexer *indexer)
{
    pthread_mutex_lock(&indexer->db_lock);
    return indexer->db;
}

void indexer_give_back(Indexer *indexer)
{
    pthread_mutex_unlock(&indexer->db_lock);
}

static bool index_batch(Indexer *indexer, Seq committed, Error *err)
{
    Db *db = indexer_borrow(indexer);
    Seq after = indexer->watermark, last = MIN(committed, after + BATCH_ROWS);
    bool ok = last <= after || stretch_index(db, after, last, err);
    if (ok)
        indexer->watermark = MAX(after, last);
    indexer_give_back(indexer);
    return ok;
}

static void free_caches(Indexer *indexer)
{
    sqlite3_db_release_memory(sqlite_handle(indexer_borrow(indexer)));
    indexer_give_back(indexer);
}

static Seq tail_length(const Indexer *indexer)
{
    return indexer->committed - indexer->watermark;
}

/* Called with the lock. False when it is time to stop. */
static bool wait_for_batch(Indexer *indexer)
{
    while (!indexer->stopping && tail_length(indexer) == 0)
        thread_wait_until(&indexer->has_work, &indexer->lock, TIME_NEVER);

    bool is_failing = indexer->failure.kind != ERR_NONE;
    Micros deadline = clock_monotonic() + (is_failing ? SECONDS(1) : PATIENCE);
    while (!indexer->stopping && (is_failing || tail_length(indexer) < BATCH_ROWS) &&
           clock_monotonic() < deadline)
        thread_wait_until(&indexer->has_work, &indexer->lock, deadline);
    return !indexer->stopping;
}

static void *run(void *arg)
{
    Indexer *indexer = arg;
    thread_give_way(SHARE_THIRD);

    pthread_mutex_lock(&indexer->lock);
    while (wait_for_batch(indexer)) {
        Seq committed = indexer->committed;
        bool was_failing = indexer->failure.kind != ERR_NONE;
        pthread_mutex_unlock(&indexer->lock);

        Error err = {0};
        bool is_busy = committed - indexer->watermark >= BATCH_ROWS;
        if (!index_batch(indexer, committed, &err) && !was_failing)
            log_error("cannot write the indexes", LOG_TEXT("error", err.message));
        if (!is_busy)
            free_caches(indexer);

        pthread_mutex_lock(&indexer->lock);
        indexer->failure = err;
        pthread_cond_broadcast(&indexer->made_progress);
    }
    pthread_mutex_unlock(&indexer->lock);
    return NULL;
}

/* Fails as ERR_INTERNAL if the file is damaged, or belongs to another store or to a later state
 * of this one, as after a backup is restored. */
static bool open_index(Indexer *indexer, StorePaths paths, Error *err)
{
    if (!sqlite_open(paths.index, DB_WRITE, &indexer->db, err))
        return false;
    Db *db = indexer->db;
    scrub_install(db);
    if (!sqlite_configure(db, settings, err) || !sqlite_attach(db, paths.store, "history", err))
        return false;

    db_begin(db, TIME_NEVER);
    if (db_query_int(db, "SELECT count(*) FROM main.sqlite_schema", NO_ARGS, 0) == 0) {
        sqlite_run_script(db, layout);
        db_run(db, "INSERT INTO progress SELECT ?, id, 0 FROM store",
               ARGS(SQL_INT(LAYOUT_VERSION)));
    }
    indexer->committed = schema_last_seq(db);
    indexer->watermark = db_query_int(
        db, "SELECT watermark FROM progress, store WHERE layout = ? AND store_id = store.id",
        ARGS(SQL_INT(LAYOUT_VERSION)), INT64_MAX);
    if (!db_end(db, err))
        return false;
    return tail_length(indexer) >= 0 || fail(err, ERR_INTERNAL, "they do not match the store");
}

bool indexer_catch_up(Indexer *indexer, Error *err)
{
    pthread_mutex_lock(&indexer->lock);
    Seq committed = indexer->committed;
    pthread_mutex_unlock(&indexer->lock);
    while (indexer->watermark < committed)
        if (!index_batch(indexer, committed, err))
            return false;

    bool ok = unindex_finish(indexer_borrow(indexer), err); /* Of a removal that was cut short. */
    indexer_give_back(indexer);
    return ok;
}

static bool catch_up(Indexer *indexer, Error *err)
{
    if (tail_length(indexer) > MAX_TAIL_ROWS)
        log_info("building the indexes", LOG_INT("rows", tail_length(indexer)));
    return indexer_catch_up(indexer, err);
}

static bool open_or_rebuild(Indexer *indexer, StorePaths paths, Error *err)
{
    if (open_index(indexer, paths, err) && catch_up(indexer, err))
        return true;
    if (err->kind != ERR_INTERNAL)
        return false;

    log_warn("rebuilding the indexes", LOG_TEXT("reason", err->message));
    db_close(indexer->db);
    indexer->db = NULL;
    unlink(paths.index); /* SQLite discards a log that it finds beside an empty database. */
    return open_index(indexer, paths, err) && catch_up(indexer, err);
}

bool indexer_start(StorePaths paths, Indexer **out, Error *err)
{
    Indexer *indexer = NEW(Indexer);
    pthread_mutex_init(&indexer->db_lock, NULL);
    pthread_mutex_init(&indexer->lock, NULL);
    if (!open_or_rebuild(indexer, paths, err)) {
        db_close(indexer->db);
        free(indexer);
        return false;
    }
    pthread_cond_init(&indexer->has_work, NULL);
    pthread_cond_init(&indexer->made_progress, NULL);
    indexer->thread = thread_start("indexer", run, indexer);
    *out = indexer;
    return true;
}

void indexer_stop(Indexer *indexer)
{
    if (!indexer)
        return;
    pthread_mutex_lock(&indexer->lock);
    indexer->stopping = true;
    pthread_cond_signal(&indexer->has_work);
    pthread_mutex_unlock(&indexer->lock);
    pthread_join(indexer->thread, NULL);
    db_close(indexer->db);
    free(indexer);
}

Seq indexer_watermark(Indexer *indexer)
{
    return indexer->watermark;
}

void indexer_notify(Indexer *indexer, Seq committed)
{
    pthread_mutex_lock(&indexer->lock);
    Seq before = tail_length(indexer);
    indexer->committed = committed;
    Seq after = tail_length(indexer);
    if ((before == 0 && after > 0) || after >= BATCH_ROWS)
        pthread_cond_signal(&indexer->has_work);
    pthread_mutex_unlock(&indexer->lock);
}

bool indexer_wait_for_room(Indexer *indexer, Error *err)
{
    pthread_mutex_lock(&indexer->lock);
    while (tail_length(indexer) >= MAX_TAIL_ROWS && indexer->failure.kind == ERR_NONE)
        pthread_cond_wait(&indexer->made_progress, &indexer->lock);
    bool has_room = tail_length(indexer) < MAX_TAIL_ROWS;
    if (!has_room)
        error_set(err, ERR_UNAVAILABLE, "cannot write the indexes: %s", indexer->failure.message);
    pthread_mutex_unlock(&indexer->lock);
    return has_room;
}
