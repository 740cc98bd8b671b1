#include "store/sql/progress.h"

#include "store/sql/lanes.h"
#include "store/sql/sql_store.h"

static size_t list_recipients(const Event *event, Arena *arena, DeliveryProgress **deliveries)
{
    Json *lanes = json_parse_own(arena, event->lanes);
    Json *groups[] = {json_parse_own(arena, event->matched_ids),
                      json_parse_own(arena, event->skipped_ids)};
    yyjson_arr_iter next_lane = yyjson_arr_iter_with(lanes);
    size_t count = 0;
    *deliveries = NULL;
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        JSON_EACH_ITEM(id, groups[i]) {
            DeliveryProgress delivery = {.destination_id = json_str(id), .fate = FATE_DELIVERED};
            if (json_to_int(yyjson_arr_iter_next(&next_lane), &delivery.lane))
                ARENA_APPEND(arena, *deliveries, count, delivery);
        }
    }
    return count;
}

/* One that has no row was delivered. It is one statement, so that none is missed as it moves. */
size_t progress_read_event(Db *db, const Event *event, Arena *arena, DeliveryProgress **deliveries)
{
    size_t count = list_recipients(event, arena, deliveries);
    Rows rows =
        db_query(db,
                 "SELECT lane, 0, place, due, attempts, '' FROM pending WHERE event = $1"
                 " UNION ALL"
                 " SELECT lane, fate, 0, 0, attempts, reason FROM undelivered WHERE event = $1",
                 ARGS(SQL_INT(event->seq)));
    while (rows_next(&rows)) {
        LaneId lane = row_int(&rows);
        for (DeliveryProgress *found = *deliveries; found < *deliveries + count; found++) {
            if (found->lane != lane)
                continue;
            found->fate = (Fate)row_int(&rows);
            found->place = (Place)row_int(&rows);
            found->due = row_int(&rows);
            found->attempts = (int)row_int(&rows);
            found->reason = row_copy(&rows, arena);
        }
    }
    return count;
}

bool progress_of_event(Store *store, const Event *event, Arena *arena,
                       DeliveryProgress **deliveries, size_t *count, Error *err)
{
    Db *db = sql_store_begin(store, err);
    if (!db)
        return false;
    db->is_routine = true;
    *count = progress_read_event(db, event, arena, deliveries);
    return sql_store_end(store, db, err);
}

bool progress_last_attempt(Store *store, const Event *event, const DeliveryProgress *delivery,
                           Arena *arena, const Attempt **attempt, Error *err)
{
    LogQuery query = {
        .page.limit = 1,
        .from = TIME_NONE,
        .until = TIME_NEVER,
        .tenant_ids = {&event->tenant_id, 1},
        .destination_ids = {&delivery->destination_id, 1},
        .event_ids = {&event->id, 1},
        .event_seq = event->seq,
    };
    AttemptPage page;
    if (!store_list_attempts(store, &query, arena, &page, err))
        return false;
    *attempt = page.count ? page.attempts : NULL;
    return true;
}

/* Each table by itself, since only then can each use its own index. Those held are bounded, and
 * "+ 0" has a planner read those rather than every delivery. */
#define PENDING_IN_LANE                                    \
    "SELECT event FROM held WHERE lane + 0 = $1"           \
    " UNION ALL SELECT event FROM waiting WHERE lane = $1" \
    " UNION ALL SELECT event FROM blocked WHERE lane = $1"

/* The search starts before the present run of failures, which may be long. */
static bool find_last_success(Store *store, const Destination *destination, Arena *arena,
                              LaneProgress *progress, Error *err)
{
    Micros failing_since = progress->state.failing_since;
    LogQuery query = {
        .page.limit = 1,
        .from = destination->created_at,
        .until = failing_since ? failing_since : TIME_NEVER,
        .tenant_ids = {&destination->tenant_id, 1},
        .destination_ids = {&destination->id, 1},
        .status = STR("success"),
    };
    AttemptPage page;
    if (!store_list_attempts(store, &query, arena, &page, err))
        return false;
    bool found = page.count && page.attempts[0].lane == destination->lane;
    progress->last_success_at = found ? page.attempts[0].time : TIME_NONE;
    return true;
}

bool progress_of_lane(Store *store, const Destination *destination, Arena *arena,
                      LaneProgress *progress, Error *err)
{
    Db *db = sql_store_begin(store, err);
    if (!db)
        return false;
    *progress = (LaneProgress){.state = lanes_load(db, destination->lane)};
    Rows row = db_query(
        db,
        "WITH backlog AS (SELECT count(*) AS total, min(event) AS oldest FROM (" PENDING_IN_LANE
        " LIMIT $2) found)"
        " SELECT total, coalesce((SELECT accepted_at FROM events WHERE seq = oldest), $3)"
        " FROM backlog",
        ARGS(SQL_INT(destination->lane), SQL_INT(MOST_COUNTED_PER_LANE), SQL_INT(TIME_NONE)));
    if (rows_next(&row)) {
        progress->backlog = row_int(&row);
        progress->oldest_accepted_at = row_int(&row);
    }
    return sql_store_end(store, db, err) &&
           find_last_success(store, destination, arena, progress, err);
}

static int64_t count_pending(Db *db, LaneId lane, int64_t enough)
{
    return db_query_int(db, "SELECT count(*) FROM (" PENDING_IN_LANE " LIMIT $2) found",
                        ARGS(SQL_INT(lane), SQL_INT(enough)), 0);
}

bool progress_count_lane(Store *store, LaneId lane, int64_t enough, int64_t *count, Error *err)
{
    Db *db = sql_store_begin(store, err);
    if (db)
        *count = count_pending(db, lane, enough);
    return db && sql_store_end(store, db, err);
}

bool progress_count_backlog(Store *store, const Tenant *tenant, int64_t enough, int64_t *count,
                            Error *err)
{
    Db *db = sql_store_begin(store, err);
    *count = 0;
    for (size_t i = 0; db && i < tenant->destination_count && *count < enough; i++)
        *count += count_pending(db, tenant->destinations[i].lane, enough - *count);
    return db && sql_store_end(store, db, err);
}

bool progress_count_due(Store *store, LaneId lane, int64_t enough, int64_t *count, Error *err)
{
    Db *db = sql_store_begin(store, err);
    if (db)
        *count = db_query_int(db,
                              "SELECT count(*) FROM (SELECT 1 FROM waiting"
                              " WHERE lane = $1 AND due <= $2 ORDER BY due LIMIT $3) found",
                              ARGS(SQL_INT(lane), SQL_INT(clock_wall()), SQL_INT(enough)), 0);
    return db && sql_store_end(store, db, err);
}
