#include "store/postgres/batch/parts.h"

#include "store/sql/records.h"

#define HEAD_DUE "coalesce((SELECT min(due) FROM waiting WHERE lane = id), $3)"

Rows ask_gauges(Batch *batch)
{
    Columns lanes = {0};
    BATCH_EACH(item, batch)
    {
        Claim *claim = CLAIM_OF(item);
        if (claim && claim->is_gated)
            columns_add_row(&lanes, ARGS(SQL_INT(item - batch->items), SQL_INT(claim->lane.id)));
        else if (claim)
            transition_admit(claim, NULL);
    }
    return postgres_send(
        batch->db,
        "SELECT n, (SELECT count(*) FROM held WHERE is_metered AND lane = id), " HEAD_DUE
        " FROM unnest($1, $2) asked (n, id)",
        &lanes, ARGS(SQL_INT(TIME_NEVER)));
}

void read_gauges(Batch *batch, Rows rows)
{
    for (Item *item; (item = batch_next_item(batch, &rows));) {
        Claim *claim = CONTAINER_OF(item->change, Claim, change);
        LaneGauge gauge = {.state = batch_lane_state(batch, claim->lane.id)};
        gauge.metered = row_int(&rows);
        gauge.head_due = row_int(&rows);
        transition_admit(claim, &gauge);
    }
}

static const char claim_statement[] =
    "WITH picked AS ("
    "  SELECT n, is_gated, found.* FROM unnest($1, $2, $3, $4, $5, $6)"
    "    asked (n, lane, now, count, bytes, is_gated),"
    "  LATERAL ("
    "    SELECT *,"
    "      sum(octet_length(data)) OVER (ORDER BY due, event) - octet_length(data) AS before"
    "    FROM (SELECT event, lane, due, attempts, manual_retries FROM waiting"
    "          WHERE lane = asked.lane AND due <= now ORDER BY due, event LIMIT count"
    "          FOR UPDATE SKIP LOCKED) locked,"
    "    LATERAL (SELECT * FROM events WHERE seq = event OFFSET 0) its_event"
    "  ) found WHERE before < bytes),"
    " held AS ("
    "  UPDATE deliveries SET owner = $7, ticket = $8,"
    "    is_metered = lane = ANY (ARRAY (SELECT DISTINCT lane FROM picked WHERE is_gated))"
    "  WHERE event = ANY (ARRAY (SELECT event FROM picked))"
    "  AND ((event, lane) IN (SELECT event, lane FROM picked)) IS TRUE)"
    " SELECT n, due, attempts, manual_retries, " EVENT_COLUMNS ", data FROM picked";

Claimed ask_claims(Batch *batch)
{
    Columns asked = {0}, lanes = {0};
    BATCH_EACH(item, batch)
    {
        Claim *claim = CLAIM_OF(item);
        if (!claim)
            continue;
        delivery_free_all(&claim->deliveries); /* From a try that failed. */
        SqlValue n = SQL_INT(item - batch->items), lane = SQL_INT(claim->lane.id);
        columns_add_row(&asked, ARGS(n, lane, SQL_INT(claim->admission.due_by),
                                     SQL_INT(claim->admission.count), SQL_INT(claim->max_bytes),
                                     SQL_BOOL(claim->is_gated)));
        columns_add_row(&lanes, ARGS(n, lane));
    }
    Claimed claimed;
    claimed.held = postgres_send(batch->db, claim_statement, &asked,
                                 ARGS(SQL_INT(batch->stamp.owner), SQL_INT(batch->stamp.ticket)));
    claimed.remaining =
        postgres_send(batch->db, "SELECT n, " HEAD_DUE " FROM unnest($1, $2) asked (n, id)", &lanes,
                      ARGS(SQL_INT(TIME_NEVER)));
    return claimed;
}

void read_claims(Batch *batch, Claimed claimed)
{
    Rows *held = &claimed.held;
    for (Item *item; (item = batch_next_item(batch, held));) {
        Claim *claim = CONTAINER_OF(item->change, Claim, change);
        Delivery state = {
            .lane = claim->lane.id, .ticket = batch->stamp.ticket, .is_metered = claim->is_gated};
        state.due = row_int(held);
        state.attempts = (int)row_int(held);
        state.manual_retries = (int)row_int(held);
        list_push(&claim->deliveries, &record_read_delivery(held, state)->link);
        batch->held_growth++;
    }
    for (Item *item; (item = batch_next_item(batch, &claimed.remaining));)
        transition_end_claim(CONTAINER_OF(item->change, Claim, change),
                             row_int(&claimed.remaining));
}
