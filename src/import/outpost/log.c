#include "import/outpost/log.h"

#include "base/json.h"
#include "base/json_writer.h"
#include "model/limits.h"
#include "store/postgres/postgres_db.h"
#include "store/sql/db_pool.h"

#include <inttypes.h>

#define TIMEOUT HOURS(1) /* For a survey of billions of rows. */
#define LONGEST_PAUSE SECONDS(60)
#define PERIOD_SECONDS 600
#define PAGE_ROWS 8192
#define PAGE_BYTES ((int64_t)MIB(8))
#define POSTGRES_EPOCH SECONDS(946684800) /* A timestamp comes as microseconds from this. */

struct OutpostLog {
    Arena arena;
    PostgresTarget target;
    DbPool *pool;
    bool has_latency;
    Micros last_attempt_at;
};

static Db *begin(OutpostLog *log, Error *err)
{
    Db *db = db_pool_begin(log->pool, TIMEOUT, err);
    if (db)
        db_send(db, "SET TRANSACTION READ ONLY", NO_ARGS);
    return db;
}

static bool end(OutpostLog *log, Db *db, Error *err)
{
    return (db && db_pool_end(log->pool, db, err)) || fail_within(err, "Outpost's POSTGRES_URL");
}

/* Opening. */

/* By its columns, since Postern's own tables have the same names and may come first on the path.
 * Of several, the one on the session's own path. */
static const char find_schema[] =
    "SELECT quote_ident(nspname),"
    " ARRAY['events.matched_destination_ids', 'attempts.destination_type'] <@ columns,"
    " 'attempts.latency_ms' = ANY (columns)"
    " FROM (SELECT nspname, array_agg(relname || '.' || attname) AS columns"
    "  FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
    "  JOIN pg_attribute ON attrelid = c.oid"
    "  WHERE relname IN ('events', 'attempts') GROUP BY nspname) found"
    " WHERE 'attempts.event_data' = ANY (columns)"
    " ORDER BY nspname IN (SELECT trim(item, ' \"') FROM pg_settings,"
    "  regexp_split_to_table(replace(reset_val, '$user', current_user), ',') item"
    "  WHERE name = 'search_path') DESC, nspname LIMIT 1";

static bool find_tables(OutpostLog *log, Error *err)
{
    Db *db = begin(log, err);
    Rows row = db ? db_query(db, find_schema, NO_ARGS) : (Rows){0};
    bool is_there = db && rows_next(&row), is_recent = false;
    if (is_there) {
        log->target.schema = row_copy(&row, &log->arena).ptr;
        is_recent = row_int(&row);
        log->has_latency = row_int(&row);
    }
    if (!end(log, db, err))
        return false;
    if (!is_there)
        return fail(err, ERR_NOT_FOUND,
                    "the database at Outpost's POSTGRES_URL has no Outpost log");
    return is_recent || fail(err, ERR_UNSUPPORTED,
                             "Outpost's tables are too old; upgrade it to v1.2 or later first");
}

bool outpost_log_open(Str url, OutpostLog **out, Error *err)
{
    OutpostLog *log = NEW(OutpostLog);
    log->target = (PostgresTarget){.url = arena_copy(&log->arena, url).ptr,
                                   .schema = "pg_catalog",
                                   .longest_pause = LONGEST_PAUSE};
    log->pool = db_pool_new(1, postgres_open, &log->target);
    if (!(postgres_await(&log->target, err) || fail_within(err, "Outpost's POSTGRES_URL")) ||
        !find_tables(log, err)) {
        outpost_log_close(log);
        return false;
    }
    *out = log;
    return true;
}

void outpost_log_close(OutpostLog *log)
{
    if (!log)
        return;
    db_pool_free(log->pool);
    arena_release(&log->arena);
    free(log);
}

static Micros row_time(Rows *row)
{
    return row_int(row) + POSTGRES_EPOCH;
}

/* Surveying. */

#define SURVEY(table)                                                                  \
    "SELECT floor(date_part('epoch', time) / $1)::bigint, count(*),"                   \
    " sum(date_part('microseconds', time)::int), max(time) FROM " table " GROUP BY 1 " \
    "ORDER BY 1"

bool outpost_log_survey(OutpostLog *log, LogTable table, Arena *arena, Survey *survey, Error *err)
{
    *survey = (Survey){.table = table};
    Db *db = begin(log, err);
    Rows rows = db ? db_query(db, table == LOG_OF_EVENTS ? SURVEY("events") : SURVEY("attempts"),
                              ARGS(SQL_INT(PERIOD_SECONDS)))
                   : (Rows){0};
    while (db && rows_next(&rows)) {
        Period period = {.from = SECONDS(row_int(&rows) * PERIOD_SECONDS)};
        period.until = period.from + SECONDS(PERIOD_SECONDS);
        period.rows = row_int(&rows);
        period.fingerprint =
            arena_printf(arena, "%" PRId64 " %" PRId64, period.rows, row_int(&rows));
        if (table == LOG_OF_ATTEMPTS)
            log->last_attempt_at = row_time(&rows);
        survey->rows += period.rows;
        ARENA_APPEND(arena, survey->periods, survey->count, period);
    }
    return end(log, db, err);
}

/* Reading. */

/* In two parts, since an interval is multiplied as a double. */
#define TIME(micros) \
    "(to_timestamp(" micros " / 1000000) + " micros " % 1000000 * interval '1 microsecond')"
#define AFTER_CURSOR " WHERE (time, id) > (" TIME("$3") ", $4) AND time < " TIME("$5")
#define UP_TO_SURVEY " AND time <= " TIME("$4")

/* Each gives rows like those of `attempts`, with a place, in the order of (place, time, id). */
static const char attempts_at_cursor[] =
    "SELECT 0 AS place, * FROM attempts" AFTER_CURSOR " ORDER BY time, id";

static const char lone_events_at_cursor[] =
    "SELECT 0 AS place, time, id, id AS event_id, tenant_id, topic, time AS event_time,"
    " eligible_for_retry, metadata AS event_metadata, data AS event_data, NULL AS destination_id,"
    " NULL AS destination_type, NULL AS status, 0 AS attempt_number, false AS manual, NULL AS code,"
    " NULL AS response_data, 0 AS latency_ms FROM events e" AFTER_CURSOR
    " AND NOT EXISTS (SELECT FROM attempts WHERE event_id = e.id"
    "  AND tenant_id || '' = e.tenant_id AND event_time = e.time OFFSET 0) ORDER BY time, id";

static const char latest_attempts[] =
    "SELECT n - 1 AS place, latest.*"
    " FROM json_array_elements($3::json) WITH ORDINALITY asked (ids, n),"
    " LATERAL (SELECT * FROM attempts WHERE event_id = ids ->> 0 AND tenant_id || '' = ids ->> 1"
    "  AND destination_id || '' = ids ->> 2" UP_TO_SURVEY "  ORDER BY time DESC, id DESC LIMIT 1)"
    " latest ORDER BY n";

/* An event may have no row of its own, and an old one does not say where it went. A latency that
 * was not recorded is negative. */
static const char page_format[] =
    "SELECT place, time, id, bytes, tenant_id, event_id, topic, event_time, eligible_for_retry,"
    " array_to_json(coalesce("
    "  (SELECT nullif(matched_destination_ids, '{}') FROM events"
    "   WHERE (time, id) = (a.event_time, a.event_id) AND tenant_id || '' = a.tenant_id),"
    "  ARRAY (SELECT DISTINCT destination_id FROM attempts WHERE event_id = a.event_id"
    "   AND tenant_id || '' = a.tenant_id AND event_time = a.event_time)))::text,"
    " event_metadata::text, event_data::text, destination_id, destination_type,"
    " status = 'success', attempt_number, manual, code, response_data::text, %s"
    " FROM (SELECT *, sum(size) OVER (ROWS UNBOUNDED PRECEDING) AS bytes"
    "  FROM (SELECT *, octet_length(event_data::text) + pg_column_size(event_metadata)"
    "    + coalesce(octet_length(response_data::text), 0) AS size"
    "   FROM (%s LIMIT $1) found) sized) a"
    " WHERE bytes - size < $2";

/* Outpost has checked the rest, by rules that are looser than ours: it takes half a surrogate pair.
 */
static bool looks_like_object(Str json)
{
    json = str_trim(json);
    return str_starts_with(json, STR("{")) && str_ends_with(json, STR("}"));
}

static Event read_event(Rows *row, Arena *arena, Arena *scratch)
{
    Event event = {.tenant_id = row_copy(row, arena)};
    event.id = row_copy(row, arena);
    event.topic = row_copy(row, arena);
    event.time = row_time(row);
    event.eligible_for_retry = row_int(row);
    event.matched_ids = row_copy(row, arena);
    StrMap metadata = json_to_strmap(scratch, json_parse_own(scratch, row_str(row)));
    if (metadata.count)
        event.metadata = arena_copy(arena, json_from_strmap(scratch, metadata));
    event.data = row_copy(row, arena);
    return event;
}

static Attempt read_attempt(Rows *row, const Event *event, Arena *arena)
{
    Attempt attempt = {.tenant_id = event->tenant_id, .event_id = event->id, .topic = event->topic};
    attempt.destination_id = row_copy(row, arena);
    attempt.destination_type = row_copy(row, arena);
    attempt.succeeded = row_int(row);
    attempt.number = (int)row_int(row);
    attempt.manual = row_int(row);
    attempt.code = row_copy(row, arena);
    Str response = row_str(row);
    if (looks_like_object(response))
        attempt.response_data = arena_copy(arena, response);
    attempt.latency_ms = row_int(row);
    return attempt;
}

static bool fits_the_store(const HistoryRecord *record, Arena *scratch)
{
    const Event *event = &record->event;
    size_t longest_id = MAX(MAX(event->id.len, event->tenant_id.len), record->attempt.id.len);
    Json *destinations = json_parse_own(scratch, event->matched_ids);
    JSON_EACH_ITEM(id, destinations)
        longest_id = MAX(longest_id, yyjson_get_len(id));
    return event->tenant_id.len &&
           MAX(longest_id, record->attempt.destination_id.len) <= MAX_ID_BYTES &&
           looks_like_object(event->data);
}

static void add_row(LogPage *page, Rows *row)
{
    Arena *arena = &page->arena, scratch = {0};
    size_t place = row_int(row);
    page->next_place = place + 1;
    page->next.time = row_time(row);
    page->next.id = row_copy(row, arena);
    page->is_full = row_int(row) >= PAGE_BYTES || page->count + page->damaged + 1 == PAGE_ROWS;

    HistoryRecord record = {.event = read_event(row, arena, &scratch)};
    /* Outpost does not record when it took an event. Its first attempt comes closest. */
    record.event.accepted_at = record.event.deliver_at = MIN(page->next.time, clock_wall());
    if (page->next.table == LOG_OF_ATTEMPTS) {
        record.attempt = read_attempt(row, &record.event, arena);
        record.attempt.id = page->next.id;
        record.attempt.time = page->next.time;
    }
    if (fits_the_store(&record, &scratch)) {
        page->places[page->count] = place;
        page->records[page->count++] = record;
    } else {
        page->damaged++;
    }
    arena_release(&scratch);
}

/* The statement's own parameters begin at $3. */
static bool read_page(OutpostLog *log, const char *statement, SqlArgs args, LogPage *page,
                      Error *err)
{
    Sql sql = {.arena = &page->arena};
    sql_add(&sql, page_format, log->has_latency ? "coalesce(latency_ms, -1)" : "-1", statement);
    ARENA_APPEND(sql.arena, sql.values, sql.count, SQL_INT(PAGE_ROWS));
    ARENA_APPEND(sql.arena, sql.values, sql.count, SQL_INT(PAGE_BYTES));
    for (size_t i = 0; i < args.count; i++)
        ARENA_APPEND(sql.arena, sql.values, sql.count, args.values[i]);

    page->records = arena_alloc(&page->arena, PAGE_ROWS * sizeof *page->records);
    page->places = arena_alloc(&page->arena, PAGE_ROWS * sizeof *page->places);
    Db *db = begin(log, err);
    if (db)
        for (Rows rows = db_query_built(db, &sql); rows_next(&rows);)
            add_row(page, &rows);
    return end(log, db, err);
}

bool outpost_log_read(OutpostLog *log, LogCursor cursor, LogPage *page, Error *err)
{
    page->next = cursor;
    bool is_events = cursor.table == LOG_OF_EVENTS;
    Micros until = is_events ? cursor.until : MIN(cursor.until, log->last_attempt_at + 1);
    return read_page(log, is_events ? lone_events_at_cursor : attempts_at_cursor,
                     ARGS(SQL_INT(cursor.time), SQL_STR(cursor.id), SQL_INT(until)), page, err);
}

bool outpost_log_find(OutpostLog *log, OutpostRetries retries, LogPage *page, Error *err)
{
    page->next.table = LOG_OF_ATTEMPTS;
    JsonOut asked = json_new_array(&page->arena);
    for (const OutpostRetry *retry = retries.items; retries.count--; retry++) {
        Str ids[] = {retry->event_id, retry->tenant_id, retry->destination_id};
        json_add_strlist(asked, NULL, (StrList){ids, COUNT_OF(ids)});
    }
    return read_page(log, latest_attempts,
                     ARGS(SQL_STR(json_write(asked)), SQL_INT(log->last_attempt_at)), page, err);
}
