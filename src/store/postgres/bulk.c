#include "store/postgres/bulk.h"

#include "store/postgres/rows.h"
#include "store/sql/records.h"

void postgres_draw_seqs(Store *store, Db *db, Seq *seqs, size_t count)
{
    (void)store;
    for (Rows rows = postgres_ask_seqs(db, count); rows_next(&rows);)
        *seqs++ = row_int(&rows);
}

static void add_events(Db *db, const Event *events, size_t count)
{
    Arena scratch = {0};
    EventRows rows = {0};
    for (size_t i = 0; i < count; i++)
        event_rows_add(&rows, &scratch, &events[i]);
    event_rows_insert(db, &rows);
    arena_release(&scratch);
}

static void add_attempts(Db *db, const Attempt *attempts, size_t count)
{
    Columns rows = {0};
    for (size_t i = 0; i < count; i++)
        columns_add_row(&rows, ATTEMPT_ARGS(attempts[i].seq, &attempts[i]));
    postgres_insert(db, "attempts", &rows, "");
}

/* The tables grow much faster than their statistics, so each statement has only one good plan. */
const BulkOps postgres_bulk = {
    .find_events =
        "SELECT n - 1, found.* FROM json_array_elements($1::json) WITH ORDINALITY asked (ids, n),"
        " LATERAL (SELECT seq, matched_ids, lanes FROM events"
        "  WHERE (time, id) = ((ids ->> 2)::bigint, ids ->> 0)"
        "  AND tenant_id || '' = ids ->> 1 OFFSET 0) found",
    .find_attempts = "SELECT found.* FROM json_array_elements_text($1::json),"
                     " LATERAL (SELECT event, lane, time, id FROM attempts"
                     "  WHERE event = value::bigint OFFSET 0) found",
    .pin_note = "SELECT 1 FROM import_notes WHERE subject = $1 AND value = $2 FOR SHARE",
    .add_events = add_events,
    .add_attempts = add_attempts,
};
