/* lanes.h: a lane's state and its ordering keys, one row at a time. Each runs in the caller's
 * transaction, which must hold the lane's lock to write.
 *
 * Of the unfinished deliveries with one key, `heads` names the one that is held or waiting, and
 * `blocked` has the rest. */
#pragma once

#include "store/sql/db.h"
#include "store/transition.h"

#define LANE_COLUMNS                                                               \
    "enablings, failing_since, failures, failed_at, alerted_percent, is_alerting," \
    " exhausted_alert_at, outages, probes, parked_at, probe_at, recovered_at,"     \
    " spent, operators_spent, spent_at"
#define LANE_ARGS(lane, s)                                                                   \
    ARGS(SQL_INT(lane), SQL_INT((s)->enablings), SQL_INT((s)->failing_since),                \
         SQL_INT((s)->failures), SQL_INT((s)->failed_at), SQL_INT((s)->alerted_percent),     \
         SQL_INT((s)->is_alerting), SQL_INT((s)->exhausted_alert_at), SQL_INT((s)->outages), \
         SQL_INT((s)->probes), SQL_INT((s)->parked_at), SQL_INT((s)->probe_at),              \
         SQL_INT((s)->recovered_at), SQL_INT((s)->spent), SQL_INT((s)->operators_spent),     \
         SQL_INT((s)->spent_at))

/* For WITH RECURSIVE: each lane that has waiting deliveries, and then a null. It steps from lane to
 * lane through the index, so a long backlog costs no more than a short one. */
#define BUSY_LANES                                                   \
    "busy (lane) AS (SELECT min(lane) FROM waiting UNION ALL"        \
    " SELECT (SELECT min(lane) FROM waiting WHERE lane > busy.lane)" \
    " FROM busy WHERE lane IS NOT NULL)"

LaneState lanes_read_state(Rows *row); /* From LANE_COLUMNS. */
LaneState lanes_load(Db *db, LaneId lane);
void lanes_lock(Db *db, LaneId lane); /* Before any tenant's row, and in order of lane. */

/* For held deliveries that go back to waiting unsettled. Any that were metered may have been sent,
 * so each is charged to its lane's rate limit. */
#define LANES_CHARGE_LOST(condition, now, one_attempt)                                            \
    "INSERT INTO lanes (lane, spent_at, spent, operators_spent)"                                  \
    " SELECT lane, " now ", count(*) * " one_attempt ", count(*) * " one_attempt                  \
    " FROM held WHERE is_metered AND " condition                                                  \
    " GROUP BY lane ORDER BY lane ON CONFLICT (lane) DO UPDATE SET spent_at = excluded.spent_at," \
    " spent = lanes.spent + excluded.spent,"                                                      \
    " operators_spent = lanes.operators_spent + excluded.spent"

typedef struct {
    Seq event;
    LaneId lane;
    Str ordering_key;
} DeliveryRef;

void lanes_insert_waiting(Db *db, Seq event, LaneId lane, NextState state);
/* Makes it the head of its key, if that has none. Otherwise stores it as blocked, and is false. */
bool lanes_take_turn(Db *db, DeliveryRef delivery, NextState state);
/* If it is the head of its key, has the next wait in its place. Returns when that is due, or
 * TIME_NEVER. */
Micros lanes_pass_turn(Db *db, DeliveryRef delivery);
