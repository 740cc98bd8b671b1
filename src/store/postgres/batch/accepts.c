#include "store/postgres/batch/parts.h"

#include "store/sql/records.h"

/* Sorted, so that two nodes lock the ids that they share in the same order. Generated ids are not
 * in taken_ids, hence the look at the events. That is planned once, perhaps on an empty table,
 * where events_by_tenant seems as good as events_by_id. So it asks for an order that only the
 * second has, and ANY keeps the planner from seeing that the order does not matter. */
static const char take_ids_statement[] =
    "WITH asked AS ("
    "  SELECT DISTINCT ON (id, tenant_id) * FROM unnest($1, $2, $3, $4, $5)"
    "    asked (n, id, tenant_id, taken_at, unique_since)"
    "  WHERE (SELECT seq FROM events WHERE id = ANY (ARRAY[asked.id])"
    "    AND tenant_id = asked.tenant_id AND accepted_at >= unique_since AND matched_ids <> '[]'"
    "    ORDER BY id LIMIT 1) IS NULL"
    "  ORDER BY id, tenant_id, n),"
    " taken AS ("
    "  INSERT INTO taken_ids SELECT id, tenant_id, taken_at, unique_since FROM asked"
    "  ON CONFLICT (id, tenant_id) DO UPDATE SET taken_at = excluded.taken_at"
    "  WHERE taken_ids.taken_at < excluded.unique_since RETURNING id, tenant_id)"
    " SELECT n FROM asked WHERE ((id, tenant_id) IN (SELECT * FROM taken)) IS TRUE";

void find_duplicates(Batch *batch)
{
    Columns asked = {0};
    for (size_t i = 0; i < batch->count; i++) {
        Accept *accept = ACCEPT_OF(&batch->items[i]);
        if (!accept)
            continue;
        const Event *event = accept->event;
        accept->duplicate = accept_is_to_be_stored(accept) && accept->unique_since != TIME_NEVER;
        if (accept->duplicate) /* Until it is seen to have taken its id. */
            columns_add_row(&asked,
                            ARGS(SQL_INT(i), SQL_STR(event->id), SQL_STR(event->tenant_id),
                                 SQL_INT(event->accepted_at), SQL_INT(accept->unique_since)));
    }
    Rows taken = postgres_send(batch->db, take_ids_statement, &asked, NO_ARGS);
    for (Item *item; (item = batch_next_item(batch, &taken));)
        CONTAINER_OF(item->change, Accept, change)->duplicate = false;
}

static void add_placement(Batch *batch, const Event *event, const Placement *placement)
{
    if (placement->place == PLACE_BLOCKED) {
        columns_add_row(&batch->blocked, ARGS(SQL_INT(placement->lane),
                                              SQL_STR(event->ordering_key), SQL_INT(event->seq),
                                              SQL_INT(event->deliver_at), SQL_INT(0), SQL_INT(0)));
        return;
    }
    bool is_held = placement->place == PLACE_HELD;
    batch_add_delivery(batch, event->seq, placement->lane, (NextState){.due = event->deliver_at},
                       is_held ? batch->stamp : (Stamp){0});
    batch->held_growth += is_held;
}

void add_accepts(Batch *batch)
{
    NextState skipped = {.fate = FATE_SKIPPED, .reason = REASON_DISABLED};
    BATCH_EACH(item, batch)
    {
        Accept *accept = ACCEPT_OF(item);
        if (!accept || !accept_adds_event(accept))
            continue;
        Event *event = accept->event;
        event->seq = item->seq;
        accept->ticket = batch->stamp.ticket;
        event_rows_add(&batch->events, &batch->arena, event);
        for (size_t i = 0; i < accept->count; i++)
            add_placement(batch, event, &accept->placements[i]);
        for (size_t i = 0; i < accept->skipped_lanes.count; i++)
            columns_add_row(&batch->undelivered,
                            UNDELIVERED_ARGS(event->seq, accept->skipped_lanes.ids[i], skipped));
    }
}
