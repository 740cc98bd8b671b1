/* The ordering keys of store/sql/lanes.h, a batch at a time. Their lanes are locked. */
#include "store/postgres/batch/parts.h"

/* Rows are deleted by address, so that no statistics can lead the planner through a long key. */
static const char successors_statement[] =
    "WITH ended AS ("
    "  SELECT n, head.ctid AS head_row, next.*"
    "  FROM unnest($1, $2, $3, $4) asked (n, lane, key, event)"
    "  CROSS JOIN LATERAL (SELECT ctid FROM heads WHERE lane = asked.lane AND key = asked.key"
    "           AND event = asked.event OFFSET 0) head"
    "  LEFT JOIN LATERAL (SELECT ctid AS next_row, * FROM blocked"
    "           WHERE (lane, key, event) > (asked.lane, asked.key, 0)"
    "           ORDER BY lane, key, event LIMIT 1) next"
    "  ON next.lane = asked.lane AND next.key = asked.key),"
    " freed AS (DELETE FROM heads WHERE ctid = ANY (ARRAY (SELECT head_row FROM ended))),"
    " unblocked AS (DELETE FROM blocked WHERE ctid = ANY (ARRAY (SELECT next_row FROM ended)))"
    " SELECT n, event, due, attempts, manual_retries FROM ended WHERE event IS NOT NULL";

static Str key_of(const Settle *settle)
{
    return delivery_event(settle->delivery)->ordering_key;
}

Rows ask_successors(Batch *batch)
{
    Columns ended = {0};
    BATCH_EACH(item, batch)
    {
        const Settle *settle = SETTLE_OF(item);
        if (settle && item->was_held && item->next.fate != FATE_WAITING && key_of(settle).len)
            columns_add_row(&ended, ARGS(SQL_INT(item - batch->items), SQL_INT(item->key.lane),
                                         SQL_STR(key_of(settle)), SQL_INT(item->key.event)));
    }
    return postgres_send(batch->db, successors_statement, &ended, NO_ARGS);
}

void read_successors(Batch *batch, Rows rows)
{
    Columns heads = {0};
    for (Item *item; (item = batch_next_item(batch, &rows));) {
        Settle *settle = CONTAINER_OF(item->change, Settle, change);
        Seq event = row_int(&rows);
        NextState state = {.due = row_int(&rows)};
        state.attempts = (int)row_int(&rows);
        state.manual_retries = (int)row_int(&rows);
        settle->next_due = state.due;
        batch_add_delivery(batch, event, item->key.lane, state, (Stamp){0});
        columns_add_row(&heads,
                        ARGS(SQL_INT(item->key.lane), SQL_STR(key_of(settle)), SQL_INT(event)));
    }
    postgres_insert(batch->db, "heads", &heads, "");
}

static const char new_heads_statement[] =
    "WITH first AS ("
    "  SELECT DISTINCT ON (lane, key) *"
    "  FROM unnest($1, $2, $3, $4, $5) asked (n, i, lane, key, event) ORDER BY lane, key, n),"
    " taken AS ("
    "  INSERT INTO heads SELECT lane, key, event FROM first ON CONFLICT DO NOTHING"
    "  RETURNING lane, event)"
    " SELECT n, i FROM first WHERE ((lane, event) IN (SELECT * FROM taken)) IS TRUE";

static void unblock(Placement *placement)
{
    placement->place = placement->may_hold ? PLACE_HELD : PLACE_WAITING;
}

void place_deliveries(Batch *batch)
{
    Columns ordered = {0};
    BATCH_EACH(item, batch)
    {
        const Accept *accept = ACCEPT_OF(item);
        for (size_t i = 0; accept && accept_adds_event(accept) && i < accept->count; i++) {
            Placement *placement = &accept->placements[i];
            Str key = accept->event->ordering_key;
            placement->place = PLACE_BLOCKED;
            if (key.len)
                columns_add_row(&ordered,
                                ARGS(SQL_INT(item - batch->items), SQL_INT(i),
                                     SQL_INT(placement->lane), SQL_STR(key), SQL_INT(item->seq)));
            else
                unblock(placement);
        }
    }
    Rows heads = postgres_send(batch->db, new_heads_statement, &ordered, NO_ARGS);
    for (Item *item; (item = batch_next_item(batch, &heads));)
        unblock(&CONTAINER_OF(item->change, Accept, change)->placements[row_int(&heads)]);
}
