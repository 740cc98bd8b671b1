/* sql_store.h: the part of a store that is the same on every SQL database. A back end embeds it,
 * and lists these functions among its operations. */
#pragma once

#include "store/committer.h"
#include "store/sql/db_pool.h"
#include "store/sql/history.h"
#include "store/sql/keys.h"
#include "store/sql/removal.h"
#include "store/sql/tenant_loading.h"
#include "store/store.h"

/* Statements for one transaction. It may be run more than once. */
typedef void SqlWork(Db *db, void *arg);

typedef struct BulkOps BulkOps;

typedef struct {
    Store store;
    bool (*write)(Store *store, SqlWork *work, void *arg, Error *err);
    void (*add_notice)(Store *store, Db *db, const Event *notice);    /* Within such work. */
    void (*draw_seqs)(Store *store, Db *db, Seq *seqs, size_t count); /* Likewise; rising. */
    const HistoryLayout *layout;
    TenantQueries tenant_queries;
    const char *held_by_event, *waiting_by_event; /* Those tables, for finding rows by event. */
    /* Joins the attempts, as `a`, to their order by event, as `i`. */
    const char *attempts_by_event;
    const char *ask_time; /* A query for the database's clock, if it has its own. */
    const RemovalOps *removal;
    const struct RollupOps *rollups;
    pthread_mutex_t rollup_lock; /* Held for a revision. */
    _Atomic Micros log_from;     /* How far retention has got, by time of acceptance; or 0. */
    const BulkOps *bulk;
    Keyring keyring;
    DbPool *pool;
    Committer *committer;
} SqlStore;

static inline SqlStore *sql_store_of(Store *store)
{
    return CONTAINER_OF(store, SqlStore, store);
}

/* A pooled transaction that should be quick: if it times out, the store is unwell. */
MUST_USE Db *sql_store_begin(Store *store, Error *err);
MUST_USE bool sql_store_end(Store *store, Db *db, Error *err);
/* Only this may write. It blocks until the work is committed. */
MUST_USE bool sql_store_write(Store *store, SqlWork *work, void *arg, Error *err);
/* Has the indexes, if they are filled behind, take in all that was committed. */
MUST_USE bool sql_store_catch_up(Store *store, Error *err);
const RemovalOps *sql_store_removal(Store *store);

bool sql_store_is_writable(Store *store);
bool sql_store_visit_waiting_lanes(Store *store, WaitingLaneVisitor *visit, void *context,
                                   Error *err);
bool sql_store_post_notice(Store *store, const Event *notice, Error *err);
bool sql_store_load_tenants(Store *store, StrList ids, Tenant **out, Error *err);
bool sql_store_edit_tenant(Store *store, const TenantEdit *edit, bool *applied, Error *err);
bool sql_store_list_tenants(Store *store, const TenantQuery *query, Arena *arena, TenantPage *page,
                            Error *err);
bool sql_store_list_events(Store *store, const LogQuery *query, Arena *arena, EventPage *page,
                           Error *err);
bool sql_store_list_attempts(Store *store, const LogQuery *query, Arena *arena, AttemptPage *page,
                             Error *err);
