#include "store/sqlite/unindex.h"

#include "store/sqlite/streams/editing.h"

static Str as_json(Arena *arena, SeqList seqs)
{
    Buf text = {0};
    buf_add_char(&text, '[');
    for (size_t i = 0; i < seqs.count; i++)
        buf_printf(&text, "%s%lld", i ? "," : "", (long long)seqs.items[i]);
    buf_add_char(&text, ']');
    return buf_finish(&text, arena);
}

/* Columns in this file have no type, so SQLite seeks by them only for a value that "+" has stripped
 * of its own. Otherwise it would scan the whole table for each event. */
static void list_keys(Db *db, Str events, Seq watermark)
{
    db_run(db,
           "INSERT INTO leaving_events SELECT seq, e.id, tenant_id, time, matched_ids"
           " FROM json_each(?) CROSS JOIN events e ON seq = value WHERE seq <= ?",
           ARGS(SQL_STR(events), SQL_INT(watermark)));
    db_run(db,
           "INSERT INTO leaving_attempts"
           " SELECT a.event, a.seq, a.id, a.tenant_id, a.destination_id, a.time"
           " FROM leaving_events e CROSS JOIN attempts_by_event i ON i.event = +e.seq"
           " CROSS JOIN attempts a ON a.seq = i.seq",
           NO_ARGS);
}

static void read_list(Db *db, Arena *arena, Leaving *leaving)
{
    Rows rows = db_query(db,
                         "SELECT e.seq, a.seq FROM leaving_events e"
                         " LEFT JOIN leaving_attempts a ON a.event = +e.seq ORDER BY e.seq",
                         NO_ARGS);
    for (LeavingEvent *last = NULL; rows_next(&rows);) {
        Seq event = row_int(&rows), attempt = row_int(&rows);
        if (!last || last->seq != event) {
            last = &leaving->events[leaving->count++];
            last->seq = event;
        }
        if (attempt)
            ARENA_APPEND(arena, last->attempts.items, last->attempts.count, attempt);
    }
}

bool unindex_prepare(Db *db, SeqList events, Arena *arena, Leaving *leaving, Error *err)
{
    /* Unlike all else in this file, the list could not be made again after a power cut. */
    if (!unindex_finish(db, err) || !sqlite_configure(db, "PRAGMA main.synchronous = FULL", err))
        return false;
    *leaving = (Leaving){.events = ARENA_ARRAY(arena, LeavingEvent, events.count)};
    db_begin(db, TIME_NEVER);
    leaving->complete_to = db_query_int(db, "SELECT watermark FROM progress", NO_ARGS, 0);
    list_keys(db, as_json(arena, events), leaving->complete_to);
    read_list(db, arena, leaving);
    bool listed = db_end(db, err);
    return sqlite_configure(db, "PRAGMA main.synchronous = NORMAL", err) && listed;
}

static const char strike_out_survivors[] =
    "DELETE FROM leaving_events"
    "  WHERE EXISTS (SELECT 1 FROM events e WHERE e.seq = leaving_events.seq);"
    "DELETE FROM leaving_attempts WHERE event NOT IN (SELECT seq FROM leaving_events);";

/* SQLite sorts what IN is given, so each index is walked once, in its order. */
#define DELETE_ENTRIES(index, key, rows) \
    "DELETE FROM " index " WHERE (" key ") IN (SELECT " key " FROM " rows ");"

// clang-format off
static const char delete_entries[] =
    DELETE_ENTRIES("events_by_id", "id, tenant_id, seq", "leaving_events")
    DELETE_ENTRIES("attempts_by_id", "id, seq", "leaving_attempts")
    DELETE_ENTRIES("attempts_by_event", "event, seq", "leaving_attempts")
    "DELETE FROM leaving_events;"
    "DELETE FROM leaving_attempts;";
// clang-format on

/* Two transactions, since the store's log cannot be reset while the first one reads it. */
bool unindex_finish(Db *db, Error *err)
{
    db_begin(db, TIME_NEVER);
    bool has_list = db_query_int(db, "SELECT 1 FROM leaving_events LIMIT 1", NO_ARGS, false);
    if (has_list)
        sqlite_run_script(db, strike_out_survivors);
    if (!db_end(db, err))
        return false;
    db_begin(db, TIME_NEVER);
    if (has_list) {
        streams_edit(db, STREAMS_REMOVE, "leaving_events", "leaving_attempts");
        sqlite_run_script(db, delete_entries);
    }
    return db_end(db, err);
}
