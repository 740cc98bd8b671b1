#include "store/sqlite/deliveries.h"

#include "store/sql/lanes.h"
#include "store/sql/records.h"
#include "store/sql/tenants.h"
#include "store/sqlite/schema.h"

static void insert_undelivered(Db *db, Seq event, LaneId lane, NextState state)
{
    db_run(db, "REPLACE INTO undelivered VALUES (?, ?, ?, ?, ?, ?)",
           UNDELIVERED_ARGS(event, lane, state));
}

static Place place_delivery(Ledger *ledger, const Event *event, const Placement *placement)
{
    Db *db = ledger_db(ledger);
    NextState first = {.due = event->deliver_at};
    DeliveryRef delivery = {event->seq, placement->lane, event->ordering_key};
    if (event->ordering_key.len && !lanes_take_turn(db, delivery, first))
        return PLACE_BLOCKED;
    if (placement->may_hold)
        ledger_add_held(ledger, event->seq, placement->lane, first, false);
    else
        lanes_insert_waiting(db, event->seq, placement->lane, first);
    return placement->may_hold ? PLACE_HELD : PLACE_WAITING;
}

void deliveries_accept(Ledger *ledger, const Accept *accept)
{
    const Event *event = accept->event;
    ledger_add_event(ledger, event);
    for (size_t i = 0; i < accept->count; i++)
        accept->placements[i].place = place_delivery(ledger, event, &accept->placements[i]);
    for (size_t i = 0; i < accept->skipped_lanes.count; i++)
        insert_undelivered(ledger_db(ledger), event->seq, accept->skipped_lanes.ids[i],
                           (NextState){.fate = FATE_SKIPPED, .reason = REASON_DISABLED});
}

#define NOT_HELD INT32_MIN

/* Returns how many manual retries it was owed, or NOT_HELD. */
static int delete_held(Db *db, const Delivery *delivery)
{
    SqlValue event = SQL_INT(delivery_event(delivery)->seq), lane = SQL_INT(delivery->lane);
    /* RETURNING would answer this in one statement, but triples its cost. */
    if (db_run(db, "DELETE FROM held WHERE event = ? AND lane = ? AND manual_retries = ?",
               ARGS(event, lane, SQL_INT(delivery->manual_retries))))
        return delivery->manual_retries;
    return (int)db_query_int(db,
                             "DELETE FROM held WHERE event = ? AND lane = ?"
                             " RETURNING manual_retries",
                             ARGS(event, lane), NOT_HELD);
}

static void review_lane(Ledger *ledger, Settle *settle)
{
    LaneId lane = settle->delivery->lane;
    LaneState state = settle->attempt ? ledger_load_lane(ledger, lane) : (LaneState){0};
    if (transition_review(settle, &state))
        ledger_save_lane(ledger, lane, &state);
    tenants_apply_settle(ledger_db(ledger), settle);
    transition_announce(settle);
}

bool deliveries_settle(Ledger *ledger, Settle *settle, Seq attempt_seq)
{
    Db *db = ledger_db(ledger);
    int manual_retries = delete_held(db, settle->delivery);
    if (manual_retries == NOT_HELD) {
        settle->next_due = TIME_NEVER;
        settle->disabled = settle->moved_breaker = false;
        settle->notice_count = 0;
        return false;
    }
    if (settle->attempt)
        ledger_add_attempt(ledger, attempt_seq, settle->attempt);
    const Delivery *delivery = settle->delivery;
    const Event *event = delivery_event(delivery);
    NextState next = transition_settle(settle, manual_retries);
    settle->next_due = next.due;
    if (next.fate == FATE_WAITING)
        lanes_insert_waiting(db, event->seq, delivery->lane, next);
    else if (next.fate != FATE_DELIVERED)
        insert_undelivered(db, event->seq, delivery->lane, next);
    if (next.fate != FATE_WAITING && event->ordering_key.len)
        settle->next_due =
            lanes_pass_turn(db, (DeliveryRef){event->seq, delivery->lane, event->ordering_key});
    review_lane(ledger, settle);
    return true;
}

void deliveries_recover(Db *db)
{
    db_run(db, LANES_CHARGE_LOST("true", "$1", "$2"),
           ARGS(SQL_INT(clock_wall()), SQL_INT(ONE_ATTEMPT)));
    sqlite_run_script(db, "INSERT INTO waiting SELECT lane, due, event, attempts, manual_retries"
                          " FROM held ORDER BY lane, due;"
                          "DELETE FROM held");
}

static Micros head_due(Db *db, LaneId lane)
{
    return db_query_int(db, "SELECT due FROM waiting WHERE lane = ? ORDER BY due LIMIT 1",
                        ARGS(SQL_INT(lane)), TIME_NEVER);
}

static LaneGauge read_gauge(Db *db, LaneId lane)
{
    return (LaneGauge){
        .state = lanes_load(db, lane),
        .metered = db_query_int(db, "SELECT count(*) FROM held WHERE is_metered AND lane = ?",
                                ARGS(SQL_INT(lane)), 0),
        .head_due = head_due(db, lane),
    };
}

/* A lane has one claim at a time, and the settles that come before its second step only make room.
 * So what is admitted here is still within the limits then. */
void deliveries_read_claim(Db *db, Claim *claim)
{
    LaneGauge gauge = claim->is_gated ? read_gauge(db, claim->lane.id) : (LaneGauge){0};
    transition_admit(claim, &gauge);
    Rows rows = db_query(db,
                         "SELECT due, attempts, manual_retries, " EVENT_COLUMNS ", data"
                         " FROM waiting CROSS JOIN events ON seq = event"
                         " WHERE lane = ? AND due <= ? ORDER BY due, event",
                         ARGS(SQL_INT(claim->lane.id), SQL_INT(claim->admission.due_by)));
    size_t bytes = 0;
    while (claim->deliveries.count < claim->admission.count && bytes < claim->max_bytes &&
           rows_next(&rows)) {
        Delivery state = {
            .lane = claim->lane.id, .is_metered = claim->is_gated, .due = row_int(&rows)};
        state.attempts = (int)row_int(&rows);
        state.manual_retries = (int)row_int(&rows);
        Delivery *delivery = record_read_delivery(&rows, state);
        list_push(&claim->deliveries, &delivery->link);
        bytes += delivery->shared->size;
    }
}

void deliveries_hold_claim(Ledger *ledger, Claim *claim)
{
    Db *db = ledger_db(ledger);
    List read = list_take(&claim->deliveries);
    for (Delivery *delivery; (delivery = LIST_POP(&read, Delivery, link));) {
        Seq event = delivery_event(delivery)->seq;
        NextState state = {.due = delivery->due,
                           .attempts = delivery->attempts,
                           .manual_retries = delivery->manual_retries};
        if (!db_run(db,
                    "DELETE FROM waiting"
                    " WHERE lane = ? AND due = ? AND event = ? AND manual_retries = ?",
                    ARGS(SQL_INT(claim->lane.id), SQL_INT(state.due), SQL_INT(event),
                         SQL_INT(state.manual_retries)))) {
            delivery_free(delivery);
            continue;
        }
        ledger_add_held(ledger, event, claim->lane.id, state, claim->is_gated);
        list_push(&claim->deliveries, &delivery->link);
    }
    transition_end_claim(claim, head_due(db, claim->lane.id));
}

static int64_t count_attempts_after(Db *db, const RetryRequest *request, Seq after)
{
    return db_query_int(
        db, "SELECT max(number) FROM attempts WHERE seq > ? AND event = ? AND destination_id = ?",
        ARGS(SQL_INT(MAX(after, request->event)), SQL_INT(request->event),
             SQL_STR(request->destination->id)),
        0);
}

void deliveries_count_attempts(Db *db, RetryRequest *request)
{
    Seq watermark = db_query_int(db, "SELECT watermark FROM progress", NO_ARGS, 0);
    int64_t indexed =
        db_query_int(db,
                     "SELECT max(number) FROM attempts_by_event i CROSS JOIN attempts USING (seq)"
                     " WHERE i.event = ? AND destination_id = ?",
                     ARGS(SQL_INT(request->event), SQL_STR(request->destination->id)), 0);
    int64_t recent = count_attempts_after(db, request, watermark);
    request->attempts = MAX(indexed, recent);
    request->counted_to = schema_last_seq(db);
}

void deliveries_owe_retry(Db *db, const RetryRequest *request)
{
    LaneId lane = request->destination->lane;
    SqlArgs pair = ARGS(SQL_INT(request->event), SQL_INT(lane));
    if (db_query_int(db, "SELECT 1 FROM blocked WHERE event = ? AND lane = ?", pair, false) ||
        db_run(db,
               "UPDATE held SET manual_retries = max(manual_retries, 0) + 1"
               " WHERE event = ? AND lane = ?",
               pair) ||
        db_run(db,
               "UPDATE waiting SET manual_retries = max(manual_retries, 0) + 1, due = min(due, ?)"
               " WHERE event = ? AND lane = ?",
               ARGS(SQL_INT(request->now), SQL_INT(request->event), SQL_INT(lane))))
        return;

    int64_t meanwhile = count_attempts_after(db, request, request->counted_to);
    NextState state = {.due = request->now,
                       .attempts = (int)MAX(request->attempts, meanwhile),
                       .manual_retries = 1};
    db_run(db, "DELETE FROM undelivered WHERE event = ? AND lane = ?", pair);
    DeliveryRef delivery = {request->event, lane, request->ordering_key};
    if (!request->ordering_key.len || lanes_take_turn(db, delivery, state))
        lanes_insert_waiting(db, request->event, lane, state);
}
