#include "store/sql/sql_store.h"

#include "store/sql/lanes.h"
#include "store/sql/tenants.h"

#define TIMEOUT SECONDS(10)
#define SWEEP_TIMEOUT SECONDS(60)

/* Health is the committer's to judge, and it may be idle. */
static bool note_failure(SqlStore *self, const Error *err)
{
    if (err->kind == ERR_UNAVAILABLE)
        committer_probe(self->committer);
    return false;
}

Db *sql_store_begin(Store *store, Error *err)
{
    SqlStore *self = sql_store_of(store);
    Db *db = db_pool_begin(self->pool, TIMEOUT, err);
    if (!db)
        note_failure(self, err);
    return db;
}

bool sql_store_end(Store *store, Db *db, Error *err)
{
    SqlStore *self = sql_store_of(store);
    if (db_pool_end(self->pool, db, err))
        return true;
    if (err->kind == ERR_TIMEOUT)
        err->kind = ERR_UNAVAILABLE;
    return note_failure(self, err);
}

bool sql_store_write(Store *store, SqlWork *work, void *arg, Error *err)
{
    return sql_store_of(store)->write(store, work, arg, err);
}

bool sql_store_catch_up(Store *store, Error *err)
{
    const RemovalOps *ops = sql_store_removal(store);
    return !ops->catch_up || ops->catch_up(store, err);
}

const RemovalOps *sql_store_removal(Store *store)
{
    return sql_store_of(store)->removal;
}

bool sql_store_is_writable(Store *store)
{
    return committer_is_healthy(sql_store_of(store)->committer);
}

/* A deleted destination's tenant is found through one of its events. */
static const char waiting_lanes[] =
    "WITH RECURSIVE " BUSY_LANES
    " SELECT lane, (SELECT min(due) FROM waiting WHERE lane = busy.lane),"
    "  coalesce((SELECT tenant_id FROM destinations WHERE lane = busy.lane),"
    "           (SELECT tenant_id FROM events WHERE seq ="
    "             (SELECT event FROM waiting WHERE lane = busy.lane ORDER BY due LIMIT 1)))"
    " FROM busy WHERE lane IS NOT NULL";

bool sql_store_visit_waiting_lanes(Store *store, WaitingLaneVisitor *visit, void *context,
                                   Error *err)
{
    DbPool *pool = sql_store_of(store)->pool;
    Db *db = db_pool_begin(pool, SWEEP_TIMEOUT, err);
    if (!db)
        return false;
    for (Rows rows = db_query(db, waiting_lanes, NO_ARGS); rows_next(&rows);) {
        LaneRef lane = {.id = row_int(&rows)};
        Micros due = row_int(&rows);
        lane.tenant_id = row_str(&rows);
        visit(context, lane, due);
    }
    if (db_query_int(db, "SELECT 1 FROM jobs WHERE status = 'running' LIMIT 1", NO_ARGS, false))
        visit(context, (LaneRef){.id = JOBS_LANE}, clock_wall());
    return db_pool_end(pool, db, err);
}

typedef struct {
    Store *store;
    const Event *notice;
} NoticeJob;

static void write_notice(Db *db, void *arg)
{
    const NoticeJob *job = arg;
    sql_store_of(job->store)->add_notice(job->store, db, job->notice);
}

bool sql_store_post_notice(Store *store, const Event *notice, Error *err)
{
    return sql_store_write(store, write_notice, &(NoticeJob){store, notice}, err);
}

bool sql_store_load_tenants(Store *store, StrList ids, Tenant **out, Error *err)
{
    SqlStore *self = sql_store_of(store);
    Db *db = sql_store_begin(store, err);
    if (!db)
        return false;
    tenants_load(db, &self->tenant_queries, &self->keyring, ids, out);
    return sql_store_end(store, db, err);
}

typedef struct {
    const TenantEdit *edit;
    SqlStore *self;
    bool applied;
} EditJob;

static void write_edit(Db *db, void *arg)
{
    EditJob *job = arg;
    db->is_routine = true;
    job->applied = tenants_edit(db, &job->self->keyring, job->edit);
    if (job->applied && job->edit->notice)
        job->self->add_notice(&job->self->store, db, job->edit->notice);
}

bool sql_store_edit_tenant(Store *store, const TenantEdit *edit, bool *applied, Error *err)
{
    EditJob job = {.edit = edit, .self = sql_store_of(store)};
    bool committed = sql_store_write(store, write_edit, &job, err);
    *applied = job.applied;
    return committed;
}

static bool end_listing(SqlStore *self, Db *db, Error *err)
{
    if (db_pool_end(self->pool, db, err))
        return true;
    if (err->kind != ERR_TIMEOUT)
        return note_failure(self, err);
    return fail(err, ERR_BAD_REQUEST, "query too broad: try more filters or a shorter time range");
}

bool sql_store_list_tenants(Store *store, const TenantQuery *query, Arena *arena, TenantPage *page,
                            Error *err)
{
    SqlStore *self = sql_store_of(store);
    Db *db = sql_store_begin(store, err);
    if (db)
        tenants_list(db, query, arena, page);
    return db && end_listing(self, db, err);
}

bool sql_store_list_events(Store *store, const LogQuery *query, Arena *arena, EventPage *page,
                           Error *err)
{
    SqlStore *self = sql_store_of(store);
    Db *db = sql_store_begin(store, err);
    if (db)
        history_list_events(db, self->layout, query, arena, page);
    return db && end_listing(self, db, err);
}

bool sql_store_list_attempts(Store *store, const LogQuery *query, Arena *arena, AttemptPage *page,
                             Error *err)
{
    SqlStore *self = sql_store_of(store);
    Db *db = sql_store_begin(store, err);
    if (db)
        history_list_attempts(db, self->layout, query, arena, page);
    return db && end_listing(self, db, err);
}
