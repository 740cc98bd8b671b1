/* Usually two round trips: what must be known first, and the inserts, which go with the COMMIT.
 * Limits, publishers' own ids and ordering keys can each add one. */
#include "store/postgres/batch/parts.h"

typedef struct {
    MapNode node;
    int64_t version; /* 0 for a tenant that does not exist. */
} TenantVersion;

static void read_seqs(Batch *batch, Rows rows)
{
    for (Item *item = batch->items; rows_next(&rows); item++)
        item->seq = row_int(&rows);
}

static Rows ask_versions(Batch *batch)
{
    Columns tenants = {0};
    BATCH_EACH(item, batch)
    {
        Str id = change_tenant_id(item->change);
        if (map_find(&batch->versions, id))
            continue;
        map_insert(&batch->versions, &ARENA_NEW(&batch->arena, TenantVersion)->node, id);
        columns_add_row(&tenants, ARGS(SQL_STR(id)));
    }
    return postgres_send(batch->db, "SELECT id, version FROM tenants WHERE id = ANY ($1)", &tenants,
                         NO_ARGS);
}

static void read_versions(Batch *batch, Rows rows)
{
    while (rows.cursor && rows_next(&rows)) {
        TenantVersion *tenant = MAP_FIND(&batch->versions, row_str(&rows), TenantVersion, node);
        tenant->version = row_int(&rows);
    }
    BATCH_EACH(item, batch)
    {
        Str id = change_tenant_id(item->change);
        item->change->tenant_version = MAP_FIND(&batch->versions, id, TenantVersion, node)->version;
    }
}

static void settle_lanes(Batch *batch, Rows lanes, Rows released)
{
    read_lanes(batch, lanes);
    read_let_go(batch, released);
    review_lanes(batch);
}

static void read_first_round(Batch *batch)
{
    Rows lanes = ask_lanes(batch);
    Rows released = ask_let_go(batch);
    Rows gauges = ask_gauges(batch);
    if (gauges.cursor) { /* What those claims may take depends on this batch's own settles. */
        settle_lanes(batch, lanes, released);
        read_gauges(batch, gauges);
    }
    Claimed claimed = ask_claims(batch);
    /* After the claims, so that a version is never older than the deliveries that come with it. */
    Rows versions = ask_versions(batch);
    read_seqs(batch, postgres_ask_seqs(batch->db, batch->count));
    read_versions(batch, versions);
    if (!gauges.cursor)
        settle_lanes(batch, lanes, released);
    read_claims(batch, claimed);
}

static void insert_all(Batch *batch)
{
    event_rows_insert(batch->db, &batch->events);
    postgres_insert(batch->db, "attempts", &batch->attempts, "");
    postgres_insert(batch->db, "deliveries", &batch->deliveries, "");
    postgres_insert(batch->db, "blocked", &batch->blocked, "");
    postgres_insert(batch->db, "undelivered", &batch->undelivered, "ON CONFLICT DO NOTHING");
    batch_send_notices(batch->db, &batch->notices);
}

int64_t batch_apply(Db *db, const List *changes, Stamp stamp)
{
    Batch *batch = NEW(Batch);
    batch->db = db;
    batch->stamp = stamp;
    batch->items = ARENA_ARRAY(&batch->arena, Item, changes->count);
    LIST_EACH(change, changes, Change, link)
        if (change->kind != CHANGE_PRIVATE)
            batch->items[batch->count++].change = change;

    read_first_round(batch);
    change_tenants(batch);
    Rows successors = ask_successors(batch);
    find_duplicates(batch);
    read_successors(batch, successors);
    place_deliveries(batch);
    add_settles(batch);
    add_accepts(batch);
    insert_all(batch);

    int64_t growth = batch->held_growth;
    map_free(&batch->settles, NULL);
    map_free(&batch->lanes, NULL);
    map_free(&batch->versions, NULL);
    arena_release(&batch->arena);
    free(batch);
    return growth;
}
