/* Asking for an erasure, and waiting for its end. erasure.c carries it out. */
#include "store/cleaner.h"

#include "store/bulk.h"
#include "store/sql/sql_store.h"

#include <unistd.h>

#define LOOK_INTERVAL MILLIS(25)

typedef struct {
    const RemovalOps *ops;
    const Tenant *tenant;
} Request;

/* What an import was made from may still have the tenant's history. */
static void keep_from_later_imports(Db *db, Str tenant_id)
{
    Arena scratch = {0};
    db_send(db,
            "INSERT INTO import_notes SELECT $1, $2, 'yes'"
            " WHERE EXISTS (SELECT 1 FROM import_notes) ON CONFLICT DO NOTHING",
            ARGS(SQL_STR(NOTES_ON_ERASED), SQL_STR(notes_alias(&scratch, tenant_id))));
    arena_release(&scratch);
}

static void write_request(Db *db, void *arg)
{
    const Request *request = arg;
    const Tenant *tenant = request->tenant;
    LaneId last_lane = 0;
    for (size_t i = 0; i < tenant->destination_count; i++)
        last_lane = MAX(last_lane, tenant->destinations[i].lane);

    db_send(db, "DELETE FROM jobs WHERE tenant_id = $1", ARGS(SQL_STR(tenant->id)));
    Seq last_event = request->ops->cut_off(db, tenant->id);
    db_send(
        db,
        "INSERT INTO erasures AS old VALUES ($1, $2, $3, $4, 0) ON CONFLICT (tenant_id) DO UPDATE"
        " SET asked_at = $2, last_event = $3, ended_at = 0,"
        "  last_lane = CASE WHEN $4 > old.last_lane THEN $4 ELSE old.last_lane END",
        ARGS(SQL_STR(tenant->id), SQL_INT(clock_wall()), SQL_INT(last_event), SQL_INT(last_lane)));
    keep_from_later_imports(db, tenant->id);
}

bool erasure_request(Store *store, const Tenant *tenant, Error *err)
{
    bool ok =
        sql_store_write(store, write_request, &(Request){sql_store_removal(store), tenant}, err);
    chore_wake(&store->cleaning); /* A commit can succeed and its answer be lost. */
    return ok;
}

static bool is_over(Store *store, Str tenant_id)
{
    Error err;
    Db *db = sql_store_begin(store, &err);
    if (!db)
        return false;
    bool found = db_query_int(db, "SELECT 1 FROM erasures WHERE tenant_id = $1 AND ended_at = 0",
                              ARGS(SQL_STR(tenant_id)), false);
    return sql_store_end(store, db, &err) && !found;
}

/* It asks the store, since another node may be the one to finish. */
bool erasure_await(Store *store, Str tenant_id, Micros patience)
{
    for (Micros deadline = clock_monotonic() + patience; clock_monotonic() < deadline;) {
        usleep(LOOK_INTERVAL);
        if (is_over(store, tenant_id))
            return true;
    }
    return false;
}
