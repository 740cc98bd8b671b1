#include "store/survey.h"

#include "store/sql/lanes.h"
#include "store/sql/sql_store.h"

#define RECENT_FAILURE HOURS(24)
#define OVERDUE_AFTER SECONDS(10) /* An ordinary attempt is over by then. */

static Micros find_oldest(Db *db, const SqlStore *store)
{
    Arena scratch = {0};
    Sql sql = {.arena = &scratch};
    sql_add(&sql,
            "SELECT accepted_at FROM events WHERE seq = (SELECT min(event) FROM ("
            " SELECT min(event) AS event FROM held"
            " UNION ALL SELECT min(event) FROM %s"
            " UNION ALL SELECT min(event) FROM blocked) firsts)",
            store->waiting_by_event);
    Rows row = db_query_built(db, &sql);
    Micros oldest = rows_next(&row) ? row_int(&row) : TIME_NONE;
    arena_release(&scratch);
    return oldest;
}

bool survey_backlog(Store *store, int64_t enough, Backlog *backlog, Error *err)
{
    Db *db = sql_store_begin(store, err);
    if (!db)
        return false;
    /* One statement, so that a delivery that moves meanwhile is counted once. */
    Rows row = db_query(db,
                        "SELECT count(*), count(*) FILTER (WHERE due <= $1),"
                        " (SELECT count(*) FROM (SELECT 1 FROM held LIMIT $2) few),"
                        " (SELECT count(*) FROM (SELECT 1 FROM blocked LIMIT $2) few)"
                        " FROM (SELECT due FROM waiting LIMIT $2) few",
                        ARGS(SQL_INT(clock_wall()), SQL_INT(enough)));
    *backlog = (Backlog){0};
    if (rows_next(&row)) {
        backlog->waiting = row_int(&row);
        backlog->due = row_int(&row);
        backlog->held = row_int(&row);
        backlog->blocked = row_int(&row);
    }
    backlog->oldest_accepted_at = find_oldest(db, sql_store_of(store));
    return sql_store_end(store, db, err);
}

/* What a lane has counted is void once its destination has been enabled again. */
#define ITS_STATE "lanes l ON l.lane = d.lane AND l.enablings = d.enablings"
#define IS_PARKED "(coalesce(l.parked_at, 0) <> 0 AND d.disabled_at IS NULL)"

static void add_lane(TroubledLanes *found, Rows *row, Arena *arena)
{
    TroubledLane *lane = &found->worst[found->count++];
    lane->lane.id = row_int(row);
    lane->lane.tenant_id = row_copy(row, arena);
    lane->since = row_int(row);
    lane->failures = row_int(row);
}

static void read_worst(Rows rows, Arena *arena, TroubledLanes *found)
{
    while (rows_next(&rows)) {
        found->total = row_int(&rows);
        add_lane(found, &rows, arena);
    }
}

static void find_parked(Db *db, Arena *arena, TroubledLanes *found)
{
    read_worst(db_query(db,
                        "SELECT count(*) OVER (), d.lane, tenant_id, parked_at, failures"
                        " FROM destinations d JOIN " ITS_STATE " WHERE " IS_PARKED
                        " ORDER BY parked_at, d.lane LIMIT $1",
                        ARGS(SQL_INT(WORST_LANES))),
               arena, found);
}

static void find_failing(Db *db, Arena *arena, TroubledLanes *found)
{
    read_worst(db_query(db,
                        "SELECT count(*) OVER (), d.lane, tenant_id, failing_since, failures"
                        " FROM destinations d JOIN " ITS_STATE
                        " WHERE failures > 0 AND failed_at > $1 AND NOT " IS_PARKED
                        " ORDER BY failures DESC, d.lane LIMIT $2",
                        ARGS(SQL_INT(clock_wall() - RECENT_FAILURE), SQL_INT(WORST_LANES))),
               arena, found);
}

static bool is_pause(Str stored_controls)
{
    if (!stored_controls.len)
        return false;
    Arena scratch = {0};
    Json *stored = json_parse_own(&scratch, stored_controls);
    bool is_paused = controls_paused_at(controls_from_json(&scratch, stored)) != 0;
    arena_release(&scratch);
    return is_paused;
}

static void find_behind(Db *db, Arena *arena, TroubledLanes *found)
{
    Rows rows = db_query(
        db,
        "WITH RECURSIVE " BUSY_LANES ", late AS (SELECT lane, min(due) AS due FROM ("
        "  SELECT lane, (SELECT min(due) FROM waiting WHERE lane = busy.lane) AS due FROM busy"
        "  UNION ALL SELECT lane, due FROM held) firsts WHERE due < $1 GROUP BY lane)"
        " SELECT (SELECT controls FROM tenants WHERE id = d.tenant_id), d.controls,"
        "  d.lane, tenant_id, due, failures"
        " FROM late JOIN destinations d ON d.lane = late.lane LEFT JOIN " ITS_STATE
        " WHERE NOT " IS_PARKED " ORDER BY due, d.lane",
        ARGS(SQL_INT(clock_wall() - OVERDUE_AFTER)));
    while (rows_next(&rows)) {
        bool tenant_is_paused = is_pause(row_str(&rows));
        if (tenant_is_paused || is_pause(row_str(&rows)))
            continue;
        if (found->total++ < WORST_LANES)
            add_lane(found, &rows, arena);
    }
}

bool survey_trouble(Store *store, Trouble trouble, Arena *arena, TroubledLanes *found, Error *err)
{
    static void (*const finders[TROUBLE_KINDS])(Db *, Arena *, TroubledLanes *) = {
        [TROUBLE_PARKED] = find_parked,
        [TROUBLE_FAILING] = find_failing,
        [TROUBLE_BEHIND] = find_behind,
    };
    *found = (TroubledLanes){0};
    Db *db = sql_store_begin(store, err);
    if (db)
        finders[trouble](db, arena, found);
    return db && sql_store_end(store, db, err);
}
