#include "store/postgres/removal.h"

#include "store/postgres/wire.h"
#include "store/sql/sql_store.h"

#define BATCH_EVENTS 4096
#define COUNTED_AT_ONCE 65536
/* Batches commit out of the order of their seqs, so a seq is counted only this long after a later
 * one was seen. A row that comes later still is missed, which errs towards keeping too much. */
#define SETTLING_TIME SECONDS(1)

#define EVENT_BYTES "octet_length(data) + octet_length(metadata) + " EVENT_OVERHEAD
#define ATTEMPT_BYTES "octet_length(response_data) + " ATTEMPT_OVERHEAD

/* Measuring. */

static int64_t count_range(Db *db, Seq after, Seq last)
{
    return db_query_int(
        db,
        "UPDATE history_size SET counted_to = $2, bytes = bytes"
        " + (SELECT coalesce(sum(" EVENT_BYTES "), 0) FROM events WHERE seq > $1 AND seq <= $2)"
        " + (SELECT coalesce(sum(" ATTEMPT_BYTES "), 0) FROM attempts WHERE seq > $1 AND seq <= $2)"
        " RETURNING bytes",
        ARGS(SQL_INT(after), SQL_INT(last)), 0);
}

static void count_new_rows(Db *db, void *arg)
{
    Usage *usage = arg;
    Rows row = db_query(db,
                        "SELECT bytes, counted_to, seen_to, " POSTGRES_NOW " - seen_at,"
                        " greatest((SELECT max(seq) FROM events), (SELECT max(seq) FROM attempts))"
                        " FROM history_size FOR UPDATE",
                        NO_ARGS);
    if (!rows_next(&row))
        return;
    usage->bytes = row_int(&row);
    Seq counted_to = row_int(&row), seen_to = row_int(&row);
    bool has_settled = row_int(&row) >= SETTLING_TIME;
    Seq newest = row_int(&row);

    if (has_settled && counted_to < seen_to) {
        Seq last = MIN(seen_to, counted_to + COUNTED_AT_ONCE);
        usage->bytes = count_range(db, counted_to, last);
        counted_to = last;
    }
    if (counted_to == seen_to && newest > seen_to)
        db_send(db, "UPDATE history_size SET seen_to = $1, seen_at = " POSTGRES_NOW,
                ARGS(SQL_INT(newest)));

    if (has_settled && counted_to < seen_to)
        usage->again_in = 0;
    else
        usage->again_in = counted_to < MAX(seen_to, newest) ? SETTLING_TIME : TIME_NEVER;
}

static bool measure(Store *store, Usage *usage, Error *err)
{
    return sql_store_write(store, count_new_rows, usage, err);
}

/* Removing. */

typedef struct {
    Columns events;
    size_t spared;
} Removal;

#define LANES_OF_ORDERED_EVENTS                                                                    \
    "SELECT value::bigint AS lane, ordering_key FROM events,"                                      \
    " json_array_elements_text(nullif(lanes, '')::json) WHERE seq = ANY ($1) AND ordering_key <> " \
    "''"

/* It takes its locks in the order that a batch does. */
static void drop_unfinished(Db *db, void *arg)
{
    Removal *removal = arg;
    SqlArgs events = columns_args(&removal->events, NO_ARGS);
    db_send(db,
            "SELECT FROM lanes WHERE lane IN (SELECT lane FROM (" LANES_OF_ORDERED_EVENTS ") found)"
            " ORDER BY lane FOR UPDATE",
            events);
    db_send(db, "DELETE FROM heads WHERE (lane, key) IN (" LANES_OF_ORDERED_EVENTS ")", events);
    db_send(db, "DELETE FROM blocked WHERE event = ANY ($1)", events);
    db_send(db, "DELETE FROM deliveries WHERE event = ANY ($1)", events);
}

/* The taken ids are locked in the order that a batch takes them. One that a later event has taken
 * again stays. */
static const char remove_statement[] =
    "WITH gone AS ("
    "  DELETE FROM events e WHERE seq = ANY ($1)"
    "  AND (SELECT 1 FROM pending WHERE event = e.seq LIMIT 1) IS NULL"
    "  RETURNING seq, id, tenant_id, time, accepted_at, matched_ids, " EVENT_BYTES " AS size),"
    " its_attempts AS ("
    "  DELETE FROM attempts WHERE event = ANY (ARRAY (SELECT seq FROM gone))"
    "  RETURNING seq, " ATTEMPT_BYTES " AS size),"
    " its_endings AS (DELETE FROM undelivered WHERE event = ANY (ARRAY (SELECT seq FROM gone))),"
    " its_entries AS ("
    "  DELETE FROM events_by_destination WHERE ctid = ANY (ARRAY ("
    "    SELECT (SELECT ctid FROM events_by_destination"
    "            WHERE (destination_id, tenant_id, time, id, seq)"
    "                = (value, gone.tenant_id, gone.time, gone.id, gone.seq))"
    "    FROM gone, json_array_elements_text(matched_ids::json)))),"
    " its_ids AS ("
    "  DELETE FROM taken_ids WHERE ctid = ANY (ARRAY ("
    "    SELECT (SELECT ctid FROM taken_ids WHERE (id, tenant_id) = (sorted.id, sorted.tenant_id)"
    "            AND taken_at <= accepted_at FOR UPDATE)"
    "    FROM (SELECT * FROM gone ORDER BY id, tenant_id) sorted)))"
    " UPDATE history_size SET bytes = greatest(0, bytes"
    "  - (SELECT coalesce(sum(size), 0) FROM gone WHERE seq <= counted_to)"
    "  - (SELECT coalesce(sum(size), 0) FROM its_attempts WHERE seq <= counted_to))";

/* A retry or a replay locks the event before it adds a delivery; see the view `pinned_events`. So
 * once the locks are held here, a statement that begins later sees every delivery there will be. */
static void remove_finished(Db *db, void *arg)
{
    Removal *removal = arg;
    SqlArgs events = columns_args(&removal->events, NO_ARGS);
    Columns locked = {0};
    db_send(db, "SELECT FROM history_size FOR UPDATE", NO_ARGS);
    for (Rows rows = db_query(
             db, "SELECT seq FROM events WHERE seq = ANY ($1) FOR UPDATE SKIP LOCKED", events);
         rows_next(&rows);)
        columns_add_row(&locked, ARGS(SQL_INT(row_int(&rows))));
    if (locked.row_count)
        db_send(db, remove_statement, columns_args(&locked, NO_ARGS));
    removal->spared =
        db_query_int(db, "SELECT count(*) FROM events WHERE seq = ANY ($1)", events, 0);
    columns_free(&locked);
}

static bool remove_events(Store *store, SeqList events, Unfinished unfinished, size_t *spared,
                          Error *err)
{
    Removal removal = {0};
    for (size_t i = 0; i < events.count; i++)
        columns_add_row(&removal.events, ARGS(SQL_INT(events.items[i])));
    bool ok =
        (unfinished == KEEP_UNFINISHED || sql_store_write(store, drop_unfinished, &removal, err)) &&
        sql_store_write(store, remove_finished, &removal, err);
    columns_free(&removal.events);
    *spared += removal.spared;
    return ok;
}

/* The locks wait for batches that are recording attempts, so the seq comes after theirs. */
static Seq cut_off(Db *db, Str tenant_id)
{
    db_send(db,
            "DELETE FROM deliveries WHERE (event, lane) IN (SELECT event, lane FROM held"
            " WHERE (SELECT tenant_id FROM events WHERE seq = event) = $1"
            " ORDER BY event, lane FOR UPDATE)",
            ARGS(SQL_STR(tenant_id)));
    return db_query_int(db, "SELECT nextval('history')", NO_ARGS, 0);
}

const RemovalOps postgres_removal = {
    .batch_events = BATCH_EVENTS,
    .event_bytes = EVENT_BYTES " + (SELECT coalesce(sum(" ATTEMPT_BYTES "), 0) FROM attempts"
                               " WHERE event = e.seq)",
    .events_by_tenant = "events e CROSS JOIN LATERAL (SELECT e.tenant_id, e.time, e.id, e.seq) i",
    .measure = measure,
    .remove = remove_events,
    .cut_off = cut_off,
};
