/* A page is found by scans: one of the unindexed tail if there is one, and one of the narrowest
 * index for each key that the query names. Every scan applies all of the filters and runs in the
 * page's order, so it can stop at its first row that misses the page. Only then are the winning
 * rows read. */
#include "store/sql/history.h"

#include "store/sql/records.h"

#define MAX_SCANS 1000
#define CHUNK_ROWS 16
#define MAX_PAGE_BYTES MIB(16)

typedef enum { LOG_EVENTS, LOG_ATTEMPTS } Log;

static const char *const log_names[] = {"events", "attempts"};

typedef struct {
    Db *db;
    const HistoryLayout *layout;
    Log log;
    const LogQuery *query;
    Arena *arena;
    Position *best; /* In the page's order, up to one more than its limit. */
    size_t count;
} Search;

static int compare(const Search *search, const Position *a, const Position *b)
{
    int order = position_cmp(a, b);
    return search->query->page.ascending ? order : -order;
}

/* False when the row comes too late for the page. */
static bool consider(Search *search, Position position)
{
    size_t capacity = search->query->page.limit + 1;
    size_t at = search->count;
    while (at > 0 && compare(search, &position, &search->best[at - 1]) < 0)
        at--;
    if (at == capacity)
        return false;
    if (at > 0 && search->best[at - 1].seq == position.seq)
        return true;

    search->count = MIN(search->count + 1, capacity);
    memmove(&search->best[at + 1], &search->best[at], (search->count - at - 1) * sizeof position);
    position.id = arena_copy(search->arena, position.id);
    search->best[at] = position;
    return true;
}

static void require(Sql *sql, const char *column, const char *comparison, SqlValue value)
{
    sql_add(sql, " AND %s %s ", column, comparison);
    sql_add_value(sql, value);
}

/* "IS TRUE" keeps a planner from taking any of these for the key to another index. */
static void add_filters(const Search *search, Sql *sql)
{
    const LogQuery *query = search->query;
    sql_add(sql, " AND (length(r.tenant_id) > 0"); /* Operator events are no part of the log. */
    sql_require_one_of(sql, "r.id", query->ids);
    sql_require_one_of(sql, "r.tenant_id", query->tenant_ids);
    sql_require_one_of(sql, "r.topic", query->topics);
    if (search->log == LOG_ATTEMPTS) {
        sql_require_one_of(sql, "r.destination_id", query->destination_ids);
        sql_require_one_of(sql, "r.event_id", query->event_ids);
        if (query->event_seq)
            require(sql, "r.event", "=", SQL_INT(query->event_seq));
        sql_require_one_of(sql, "r.destination_type", query->destination_types);
        sql_require_one_of(sql, "CASE WHEN r.succeeded THEN 'success' ELSE 'failed' END",
                           (StrList){&query->status, query->status.len > 0});
    } else if (query->destination_ids.count) {
        sql_add(sql, " AND EXISTS (SELECT 1 FROM %s WHERE true", search->layout->matched_ids);
        sql_require_one_of(sql, "value", query->destination_ids);
        sql_add(sql, ")");
    }
    sql_add(sql, ") IS TRUE");
}

/* `sql` selects a position from the log, as `r`, and has begun its WHERE. */
static void scan(Search *search, Sql *sql, SortColumns order)
{
    const LogQuery *query = search->query;
    /* One bound at each end, or SQLite may seek by the looser of the range and the cursor. */
    PageRequest page = query->page;
    if (page.after &&
        (page.ascending ? page.after->time < query->from : page.after->time > query->until))
        page.after = NULL;
    if (!page.after || !page.ascending)
        require(sql, order.time, ">=", SQL_INT(query->from));
    if (!page.after || page.ascending)
        require(sql, order.time, "<=", SQL_INT(query->until));

    add_filters(search, sql);
    sql_add_page(sql, order, &page);

    for (Rows rows = db_query_built(search->db, sql); rows_next(&rows);) {
        Position position = {.time = row_int(&rows)};
        position.id = row_str(&rows);
        position.seq = row_int(&rows);
        if (!consider(search, position))
            break;
    }
}

#define SELECT_POSITION "SELECT r.time, r.id, r.seq FROM "
/* For scans that find few rows and then sort them. "+ 0" keeps a planner from walking the whole of
 * the time index in the hope of meeting them early. */
#define ROW_ORDER ((SortColumns){"r.time + 0", "r.id", "r.seq"})

static void scan_tail(Search *search, Seq watermark)
{
    Sql sql = {.arena = search->arena};
    sql_add(&sql, SELECT_POSITION "%s r WHERE true", log_names[search->log]);
    require(&sql, "r.seq", ">", SQL_INT(watermark));
    scan(search, &sql, ROW_ORDER);
}

static bool has_own_table(const Search *search, Log log, const char *key)
{
    return search->layout->watermark || (log == LOG_EVENTS && strcmp(key, "destination") == 0);
}

/* The table that is in the order of that key: an index, or the log itself. */
static const char *table_by(const Search *search, Log log, const char *key)
{
    return has_own_table(search, log, key)
               ? arena_printf(search->arena, "%s_by_%s", log_names[log], key).ptr
               : log_names[log];
}

/* Begins a scan of the log, as `r`, driven by an index, as `i`. */
static Sql select_by(const Search *search, Arena *arena, const char *key)
{
    const char *log = log_names[search->log], *index = table_by(search, search->log, key);
    Sql sql = {.arena = arena};
    if (!has_own_table(search, search->log, key))
        sql_add(&sql, SELECT_POSITION "%s r, LATERAL (SELECT r.*) i WHERE true", log);
    else /* CROSS JOIN is SQLite's way to say which table drives the loop. */
        sql_add(&sql, SELECT_POSITION "%s i CROSS JOIN %s r WHERE r.seq = i.seq", index, log);
    return sql;
}

static void scan_by_id(Search *search)
{
    Sql sql = select_by(search, search->arena, "id");
    sql_require_one_of(&sql, "i.id", search->query->ids);
    if (search->log == LOG_EVENTS)
        sql_require_one_of(&sql, "i.tenant_id", search->query->tenant_ids);
    scan(search, &sql, ROW_ORDER);
}

static void scan_by_event(Search *search)
{
    Sql sql = select_by(search, search->arena, "event");
    sql_add(&sql, " AND i.event %sSELECT seq FROM %s WHERE true", search->layout->is_result_of,
            table_by(search, LOG_EVENTS, "id"));
    sql_require_one_of(&sql, "id", search->query->event_ids);
    sql_require_one_of(&sql, "tenant_id", search->query->tenant_ids);
    sql_add(&sql, "))");
    scan(search, &sql, ROW_ORDER);
}

void history_start_at(Sql *sql, const HistoryLayout *layout, const Position *position)
{
    if (!position || !layout->blocks)
        return;
    require(sql, "i.from_time", "=", SQL_INT(position->time));
    require(sql, "i.from_id", "=", SQL_STR(position->id));
    require(sql, "i.from_seq", "=", SQL_INT(position->seq));
}

/* Either id may be the zero Str, for all. */
typedef struct {
    Str tenant_id, destination_id;
} Stream;

static void scan_stream(Search *search, Stream stream)
{
    Arena scratch = {0};
    Sql sql = select_by(search, &scratch,
                        stream.destination_id.ptr ? "destination"
                        : stream.tenant_id.ptr    ? "tenant"
                                                  : "time");
    if (stream.destination_id.ptr)
        require(&sql, "i.destination_id", "=", SQL_STR(stream.destination_id));
    if (stream.tenant_id.ptr)
        require(&sql, "i.tenant_id", "=", SQL_STR(stream.tenant_id));
    history_start_at(&sql, search->layout, search->query->page.after);
    scan(search, &sql, (SortColumns){"i.time", "i.id", "i.seq"});
    arena_release(&scratch);
}

/* The tenants that have history under a destination id: nearly always one. */
static StrList find_tenants(Search *search, Str destination_id)
{
    const char *table = table_by(search, search->log, "destination");
    const char *blocks = search->layout->blocks;
    StrList tenants = {0};
    for (Str last = {0}; tenants.count <= MAX_SCANS;) {
        Sql sql = {.arena = search->arena};
        sql_add(&sql, "SELECT tenant_id FROM %s WHERE true", blocks ? blocks : table);
        if (blocks)
            require(&sql, "name", "=", SQL_STR(str_from(table)));
        require(&sql, "destination_id", "=", SQL_STR(destination_id));
        require(&sql, "tenant_id", ">", SQL_STR(last));
        sql_add(&sql, " ORDER BY tenant_id LIMIT 1");
        Rows row = db_query_built(search->db, &sql);
        if (!rows_next(&row))
            break;
        last = row_copy(&row, search->arena);
        ARENA_APPEND(search->arena, tenants.items, tenants.count, last);
    }
    return tenants;
}

/* False when that would take too many scans, and a wider index is the better way. */
static bool scan_by_destination(Search *search)
{
    const LogQuery *query = search->query;
    Stream *streams = NULL;
    size_t count = 0;
    for (size_t d = 0; d < query->destination_ids.count; d++) {
        Str id = query->destination_ids.items[d];
        StrList tenants = query->tenant_ids.count ? query->tenant_ids : find_tenants(search, id);
        if (count + tenants.count > MAX_SCANS)
            return false;
        for (size_t t = 0; t < tenants.count; t++)
            ARENA_APPEND(search->arena, streams, count, ((Stream){tenants.items[t], id}));
    }
    for (size_t i = 0; i < count; i++)
        scan_stream(search, streams[i]);
    return true;
}

static void scan_indexes(Search *search)
{
    const LogQuery *query = search->query;
    if (query->ids.count) {
        scan_by_id(search);
    } else if (query->event_ids.count && search->log == LOG_ATTEMPTS) {
        scan_by_event(search);
    } else if (!query->destination_ids.count || !scan_by_destination(search)) {
        for (size_t i = 0; i < query->tenant_ids.count; i++)
            scan_stream(search, (Stream){.tenant_id = query->tenant_ids.items[i]});
        if (query->tenant_ids.count == 0)
            scan_stream(search, (Stream){0});
    }
}

static Search find_page(Db *db, const HistoryLayout *layout, Log log, const LogQuery *query,
                        Arena *arena)
{
    Position *best = ARENA_ARRAY(arena, Position, query->page.limit + 1);
    Search search = {db, layout, log, query, arena, best, 0};
    if (layout->steer_planner)
        db_send(db, layout->steer_planner, NO_ARGS);
    /* The watermark is read first, so that the view of the log is at least as new. */
    if (layout->watermark)
        scan_tail(&search, db_query_int(db, layout->watermark, NO_ARGS, 0));
    scan_indexes(&search);
    return search;
}

/* Rows are read a few at a time: one by one would cost a round trip each, and all at once could
 * take a gigabyte. Returns how many to read next, which is none once the page is full. */
static size_t next_chunk(const Search *search, size_t count, size_t bytes_before)
{
    size_t left = MIN(search->count, search->query->page.limit) - count;
    return search->arena->size - bytes_before < MAX_PAGE_BYTES ? MIN(left, CHUNK_ROWS) : 0;
}

/* Gives one row for each seq, in their order. */
static Rows select_chunk(const Search *search, Log log, const Seq *seqs, size_t count)
{
    const LogQuery *query = search->query;
    Sql sql = {.arena = search->arena};
    Buf wanted = {0};
    for (size_t i = 0; i < count; i++)
        buf_printf(&wanted, "%s(%zu, %lld)", i ? ", " : "", i, (long long)seqs[i]);
    sql_add(&sql, "WITH wanted (n, its_seq) AS (VALUES %s) SELECT ", wanted.ptr);
    buf_free(&wanted);
    if (log == LOG_EVENTS)
        sql_add(&sql, EVENT_COLUMNS ", %s", query->with_data ? "data" : "''");
    else
        sql_add(&sql, ATTEMPT_COLUMNS ", %s", query->with_response_data ? "response_data" : "''");
    sql_add(&sql, " FROM wanted LEFT JOIN %s ON seq = its_seq ORDER BY n", log_names[log]);
    return db_query_built(search->db, &sql);
}

static void read_events(const Search *search, const Seq *seqs, size_t count, Event *events)
{
    for (Rows rows = select_chunk(search, LOG_EVENTS, seqs, count); rows_next(&rows);)
        *events++ = record_read_event(&rows, search->arena);
}

static void copy_seqs(Seq *seqs, const Position *positions, size_t count)
{
    for (size_t i = 0; i < count; i++)
        seqs[i] = positions[i].seq;
}

/* A row that was removed between the search and the reading has come back empty. */
static void drop_removed_events(EventPage *page)
{
    size_t kept = 0;
    for (size_t i = 0; i < page->count; i++)
        if (page->events[i].seq)
            page->events[kept++] = page->events[i];
    page->count = kept;
}

static void drop_removed_attempts(AttemptPage *page)
{
    size_t kept = 0;
    for (size_t i = 0; i < page->count; i++) {
        if (!page->attempts[i].seq || (page->events && !page->events[i].seq))
            continue;
        if (page->events)
            page->events[kept] = page->events[i];
        page->attempts[kept++] = page->attempts[i];
    }
    page->count = kept;
}

/* Each gives the position of the last row that it read, kept or not. */

static const Position *read_event_page(const Search *search, EventPage *page)
{
    Arena *arena = search->arena;
    *page = (EventPage){.events = ARENA_ARRAY(arena, Event, search->count)};
    const Position *last = NULL;
    Seq seqs[CHUNK_ROWS];
    for (size_t before = arena->size, count; (count = next_chunk(search, page->count, before));) {
        copy_seqs(seqs, search->best + page->count, count);
        read_events(search, seqs, count, page->events + page->count);
        page->count += count;
        last = &search->best[page->count - 1];
    }
    page->more = page->count < search->count;
    drop_removed_events(page);
    return last;
}

static const Position *read_attempt_page(const Search *search, AttemptPage *page)
{
    Arena *arena = search->arena;
    *page = (AttemptPage){.attempts = ARENA_ARRAY(arena, Attempt, search->count)};
    page->events = search->query->with_event ? ARENA_ARRAY(arena, Event, search->count) : NULL;
    const Position *last = NULL;
    Seq seqs[CHUNK_ROWS];
    for (size_t before = arena->size, count; (count = next_chunk(search, page->count, before));) {
        copy_seqs(seqs, search->best + page->count, count);
        Rows rows = select_chunk(search, LOG_ATTEMPTS, seqs, count);
        for (size_t i = 0; i < count && rows_next(&rows); i++) {
            page->attempts[page->count + i] = record_read_attempt(&rows, arena);
            seqs[i] = page->attempts[page->count + i].event_seq;
        }
        if (page->events)
            read_events(search, seqs, count, page->events + page->count);
        page->count += count;
        last = &search->best[page->count - 1];
    }
    page->more = page->count < search->count;
    drop_removed_attempts(page);
    return last;
}

/* A page whose rows were all removed would give the caller no position to go on from, so each of
 * these goes on to the next. */

void history_list_events(Db *db, const HistoryLayout *layout, const LogQuery *query, Arena *arena,
                         EventPage *page)
{
    LogQuery rest = *query;
    do {
        Search search = find_page(db, layout, LOG_EVENTS, &rest, arena);
        rest.page.after = read_event_page(&search, page);
    } while (page->count == 0 && page->more);
}

void history_list_attempts(Db *db, const HistoryLayout *layout, const LogQuery *query, Arena *arena,
                           AttemptPage *page)
{
    LogQuery rest = *query;
    do {
        Search search = find_page(db, layout, LOG_ATTEMPTS, &rest, arena);
        rest.page.after = read_attempt_page(&search, page);
    } while (page->count == 0 && page->more);
}
