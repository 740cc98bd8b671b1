/* Each held row is deleted, and inserted again if it is to wait. */
#include "store/postgres/batch/parts.h"

#include "store/sql/records.h"
#include "store/sql/tenants.h"

Rows ask_let_go(Batch *batch)
{
    Columns asked = {0};
    BATCH_EACH(item, batch)
    {
        Settle *settle = SETTLE_OF(item);
        if (!settle)
            continue;
        const Delivery *delivery = settle->delivery;
        /* Until it is seen to be held. If not, another node has adopted it, or this very change
         * went through once and the reply was lost. Either way it may be waiting. */
        settle->next_due = delivery->due;
        settle->disabled = settle->moved_breaker = false;
        settle->notice_count = 0;
        batch->held_growth--;

        HoldKey key = item->key =
            (HoldKey){delivery_event(delivery)->seq, delivery->lane, delivery->ticket};
        map_insert(&batch->settles, &item->node, MAP_KEY(item->key));
        columns_add_row(&asked, ARGS(SQL_INT(key.event), SQL_INT(key.lane), SQL_INT(key.ticket)));
    }
    /* The table is mostly dead rows, so its statistics mislead. "IS TRUE" and "+ 0" leave the
     * planner one choice: the primary key. */
    return postgres_send(
        batch->db,
        "DELETE FROM deliveries WHERE event = ANY ($1) AND owner + 0 = $4"
        " AND ((event, lane, ticket) IN (SELECT * FROM unnest($1, $2, $3))) IS TRUE"
        " RETURNING event, lane, ticket, manual_retries",
        &asked, ARGS(SQL_INT(batch->stamp.owner)));
}

void read_let_go(Batch *batch, Rows rows)
{
    while (rows.cursor && rows_next(&rows)) {
        HoldKey key = {.event = row_int(&rows)};
        key.lane = row_int(&rows);
        key.ticket = row_int(&rows);
        Item *item = MAP_FIND(&batch->settles, MAP_KEY(key), Item, node);
        Settle *settle = CONTAINER_OF(item->change, Settle, change);
        item->was_held = true;
        item->next = transition_settle(settle, (int)row_int(&rows));
        settle->next_due = item->next.due;
    }
}

static Settle *if_it_changes_its_tenant(const Item *item)
{
    Settle *settle = SETTLE_OF(item);
    return settle && item->was_held && tenants_are_changed_by(settle) ? settle : NULL;
}

void change_tenants(Batch *batch)
{
    /* They are locked in one order first, so that two nodes cannot deadlock. */
    Columns tenants = {0};
    BATCH_EACH(item, batch)
    if (if_it_changes_its_tenant(item))
        columns_add_row(&tenants, ARGS(SQL_STR(change_tenant_id(item->change))));
    postgres_send(batch->db, "SELECT FROM tenants WHERE id = ANY ($1) ORDER BY id FOR UPDATE",
                  &tenants, NO_ARGS);

    BATCH_EACH(item, batch)
    {
        Settle *settle = if_it_changes_its_tenant(item);
        if (settle)
            tenants_apply_settle(batch->db, settle);
    }
}

void add_settles(Batch *batch)
{
    BATCH_EACH(item, batch)
    {
        Settle *settle = SETTLE_OF(item);
        if (!settle || !item->was_held)
            continue;
        HoldKey key = item->key;
        if (settle->attempt)
            columns_add_row(&batch->attempts, ATTEMPT_ARGS(item->seq, settle->attempt));
        if (item->next.fate == FATE_WAITING)
            batch_add_delivery(batch, key.event, key.lane, item->next, (Stamp){0});
        else if (item->next.fate != FATE_DELIVERED)
            columns_add_row(&batch->undelivered, UNDELIVERED_ARGS(key.event, key.lane, item->next));

        transition_announce(settle);
        for (size_t i = 0; i < settle->notice_count; i++)
            columns_add_row(&batch->notices, EVENT_ARGS(&settle->notices[i]));
    }
}

void batch_send_notices(Db *db, Columns *notices)
{
    if (notices->row_count)
        db_send(db,
                "WITH stored AS ("
                "  INSERT INTO events SELECT nextval('history'), " EVENT_COLUMNS_AFTER_SEQ ", data"
                "  FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)"
                "   notice (" EVENT_COLUMNS ", data) RETURNING seq, deliver_at)"
                " INSERT INTO deliveries SELECT seq, $16, deliver_at, 0, 0 FROM stored",
                columns_args(notices, ARGS(SQL_INT(OPERATOR_LANE))));
    columns_free(notices);
}
