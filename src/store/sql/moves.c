#include "store/sql/moves.h"

#include "store/sql/lanes.h"
#include "store/sql/sql_store.h"
#include "store/sql/tenants.h"

static int by_lane(const void *a, const void *b)
{
    const Pick *left = a, *right = b;
    int order = (left->lane > right->lane) - (left->lane < right->lane);
    return order ? order : (left->event > right->event) - (left->event < right->event);
}

/* False if none has an ordering key, and so no lane needs its lock. */
static bool sort_and_lock(Db *db, Picks picks)
{
    if (picks.count)
        qsort(picks.items, picks.count, sizeof *picks.items, by_lane);
    LaneId locked = 0;
    for (size_t i = 0; i < picks.count; i++)
        if (picks.items[i].ordering_key.len && picks.items[i].lane != locked)
            lanes_lock(db, locked = picks.items[i].lane);
    return locked != 0;
}

static DeliveryRef ref_of(const Pick *pick)
{
    return (DeliveryRef){pick->event, pick->lane, pick->ordering_key};
}

/* Replaying. */

/* It writes in the order that a manual retry does, so that the two cannot deadlock. */
static bool replay(Db *db, const Pick *pick)
{
    SqlArgs pair = ARGS(SQL_INT(pick->event), SQL_INT(pick->lane));
    db_send(db, "SELECT 1 FROM pinned_events WHERE seq = $1", ARGS(SQL_INT(pick->event)));
    if (!db_query_int(db,
                      "SELECT 1 FROM events WHERE seq = $1"
                      " AND NOT EXISTS (SELECT 1 FROM pending WHERE event = $1 AND lane + 0 = $2)",
                      pair, false))
        return false;
    NextState state = {.due = MAX(clock_wall(), pick->deliver_at),
                       .attempts = pick->attempts,
                       .manual_retries = 1};
    if (!pick->ordering_key.len || lanes_take_turn(db, ref_of(pick), state))
        lanes_insert_waiting(db, pick->event, pick->lane, state);
    db_send(db, "DELETE FROM undelivered WHERE event = $1 AND lane + 0 = $2", pair);
    return true;
}

int64_t moves_replay(Db *db, Picks picks)
{
    sort_and_lock(db, picks);
    int64_t count = 0;
    for (size_t i = 0; i < picks.count; i++)
        count += replay(db, &picks.items[i]);
    return count;
}

/* Cancelling. It is urgent, so each statement is for all of the picks. */

typedef struct {
    const SqlStore *store;
    Db *db;
    Arena arena;
    Picks picks;
    Place *found_at; /* For each pick, or NOT_FOUND. */
    Buf endings;     /* Rows of lane, event and attempts. */
    Cancelled count;
} Cancellation;

#define NOT_FOUND ((Place)-1)

/* Runs a statement on the picks not found so far. Going by event alone leaves a planner one index
 * to choose, and has rows locked in the order that a batch of settles locks them. */
static Rows run_on_rest(Cancellation *work, const char *start, const char *end)
{
    Buf events = {0}, pairs = {0};
    for (size_t i = 0; i < work->picks.count; i++) {
        if (work->found_at[i] != NOT_FOUND)
            continue;
        long long event = work->picks.items[i].event, lane = work->picks.items[i].lane;
        buf_printf(&events, "%s%lld", events.len ? "," : "", event);
        buf_printf(&pairs, "%s(%lld,%lld)", pairs.len ? "," : "", event, lane);
    }
    Sql sql = {.arena = &work->arena};
    sql_add(&sql, "%s WHERE event IN (%s) AND ((event, lane) IN (VALUES %s)) IS TRUE %s", start,
            events.ptr, pairs.ptr, end);
    buf_free(&events);
    buf_free(&pairs);
    return db_query_built(work->db, &sql);
}

static bool has_found_all(const Cancellation *work)
{
    return (size_t)(work->count.ended + work->count.marked) == work->picks.count;
}

static Str statement_for(Cancellation *work, Place place)
{
    if (place == PLACE_HELD)
        return arena_printf(&work->arena, "UPDATE %s SET manual_retries = %d",
                            work->store->held_by_event, CANCEL_MARK);
    return arena_printf(&work->arena, "DELETE FROM %s",
                        place == PLACE_WAITING ? work->store->waiting_by_event : "blocked");
}

static void take_from(Cancellation *work, Place place)
{
    if (has_found_all(work))
        return;
    Rows rows =
        run_on_rest(work, statement_for(work, place).ptr, "RETURNING lane, event, attempts");
    while (rows_next(&rows)) {
        Pick row = {.lane = row_int(&rows)};
        row.event = row_int(&rows);
        const Pick *pick = bsearch(&row, work->picks.items, work->picks.count, sizeof row, by_lane);
        work->found_at[pick - work->picks.items] = place;
        if (place == PLACE_HELD) {
            work->count.marked++;
            continue;
        }
        buf_printf(&work->endings, "%s(%lld,%lld,%lld)", work->count.ended++ ? "," : "",
                   (long long)row.lane, (long long)row.event, (long long)row_int(&rows));
    }
}

/* Another node may have moved one between two statements. */
static bool has_missed_any(Cancellation *work)
{
    if (has_found_all(work))
        return false;
    Rows rows = run_on_rest(work, "SELECT 1 FROM pending", "");
    return rows_next(&rows);
}

static void record_endings(Cancellation *work)
{
    Sql sql = {.arena = &work->arena};
    sql_add(&sql,
            "INSERT INTO undelivered SELECT column1, column2, %d, '%s', column3, %lld"
            " FROM (VALUES %s) ended WHERE true ON CONFLICT DO NOTHING",
            FATE_CANCELLED, REASON_CANCELLED.ptr, (long long)clock_wall(), work->endings.ptr);
    Rows rows = db_query_built(work->db, &sql);
    rows_next(&rows);
}

/* A new epoch has those that are queued in a node's memory put back, and not sent. */
static void pass_turns_and_recall(Cancellation *work)
{
    StrPair *holders = ARENA_ARRAY(&work->arena, StrPair, work->picks.count);
    size_t count = 0;
    for (size_t i = 0; i < work->picks.count; i++) {
        const Pick *pick = &work->picks.items[i];
        if (work->found_at[i] == PLACE_WAITING && pick->ordering_key.len)
            lanes_pass_turn(work->db, ref_of(pick));
        else if (work->found_at[i] == PLACE_HELD)
            holders[count++].key = pick->tenant_id;
    }
    StrMap tenants = strmap_from_pairs(holders, count); /* Sorted, as their locks must be. */
    for (size_t i = 0; i < tenants.count; i++)
        tenants_begin_epoch(work->db, tenants.pairs[i].key);
}

Cancelled moves_cancel(Store *store, Db *db, Picks picks)
{
    Cancellation work = {sql_store_of(store), db, .picks = picks};
    work.found_at = ARENA_ARRAY(&work.arena, Place, picks.count);
    for (size_t i = 0; i < picks.count; i++)
        work.found_at[i] = NOT_FOUND;

    if (sort_and_lock(db, picks))
        take_from(&work, PLACE_BLOCKED);
    do {
        take_from(&work, PLACE_WAITING);
        take_from(&work, PLACE_HELD);
    } while (has_missed_any(&work));
    if (work.count.ended)
        record_endings(&work);
    pass_turns_and_recall(&work);

    buf_free(&work.endings);
    arena_release(&work.arena);
    return work.count;
}
