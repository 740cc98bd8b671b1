/* Random edits, checked against a plain list of the same events. */
#include "base/testing.h"
#include "store/sql/history.h"
#include "store/sqlite/streams/editing.h"
#include "store/sqlite/streams/tables.h"

enum { EVENTS = 3000, TENANTS = 3, ROUNDS = 40, SCANS = 30 };

typedef struct {
    Position position;
    int tenant;
    bool is_matched, is_there;
} Known;

static const char *const tenant_ids[TENANTS] = {"", "a", "ab"};
static Db *db;
static Error err;
static unsigned seed;
static Known known[EVENTS];

static int pick(int count)
{
    return rand_r(&seed) % count;
}

static void begin(void)
{
    CHECK(sqlite_open(":memory:", DB_WRITE, &db, &err));
    stream_tables_install(db);
    db_begin(db, TIME_NEVER);
    sqlite_run_script(db, BLOCKS_LAYOUT
                      "CREATE TABLE events (time, id, seq, tenant_id, matched_ids);"
                      "CREATE TABLE attempts (time, id, seq, tenant_id, destination_id)");
}

static void end(void)
{
    CHECK(db_end(db, &err));
    db_close(db);
}

static int64_t ask(const char *query)
{
    Rows row = db_query_built(db, &(Sql){.text = str_from(query)});
    CHECK(rows_next(&row));
    return row_int(&row);
}

static void list(const Known *event)
{
    Position at = event->position;
    db_run(db, "INSERT INTO events VALUES (?, ?, ?, ?, ?)",
           ARGS(SQL_INT(at.time), SQL_STR(at.id), SQL_INT(at.seq),
                SQL_STR(str_from(tenant_ids[event->tenant])),
                SQL_STR(str_from(event->is_matched ? "[\"other\",\"d\\\"\"]" : "[]"))));
}

static void apply(StreamEdit edit)
{
    streams_edit(db, edit, "events", "attempts");
    sqlite_run_script(db, "DELETE FROM events; DELETE FROM attempts");
}

static int by_position(const void *a, const void *b)
{
    return position_cmp(&((const Known *)a)->position, &((const Known *)b)->position);
}

static void invent_events(int times)
{
    for (int i = 0; i < EVENTS; i++) {
        const char *ending = pick(2) ? "" : "01a2de34-7cc9-71d7-9e51-ceedbc7a62f8";
        Str id = arena_printf(arena, "é%d%s", pick(10), ending);
        Position position = {pick(times) - times / 2, id, i + 1};
        known[i] = (Known){position, pick(TENANTS), pick(2), false};
    }
    qsort(known, EVENTS, sizeof *known, by_position);
}

/* A run of neighbours, or a sprinkling. A removal also lists events that are not there. */
static void edit_some(StreamEdit edit)
{
    int first = pick(EVENTS), stride = pick(2) ? 1 : 1 + pick(40), count = 1 + pick(600);
    for (int i = MIN(first + count * stride, EVENTS - 1); i >= first; i -= stride) {
        if (edit == STREAMS_REMOVE || !known[i].is_there)
            list(&known[i]);
        known[i].is_there = edit == STREAMS_ADD;
    }
    apply(edit);
}

typedef struct {
    StreamKey key;
    int tenant;
    Micros from, until;
    bool ascending;
    const Position *start;
} Question;

static Sql as_sql(Question question)
{
    Sql sql = {.arena = arena};
    sql_add(&sql, "SELECT time, id, seq FROM %s WHERE time >= %lld AND time <= %lld",
            event_indexes.names[question.key].ptr, (long long)question.from,
            (long long)question.until);
    if (question.key != BY_TIME)
        sql_add(&sql, " AND tenant_id = '%s'", tenant_ids[question.tenant]);
    if (question.key == BY_DESTINATION)
        sql_add(&sql, " AND destination_id = 'd\"'");
    if (question.start)
        sql_add(&sql, " AND from_time = %lld AND from_id = '%s' AND from_seq = %lld",
                (long long)question.start->time, question.start->id.ptr,
                (long long)question.start->seq);
    sql_add_page(&sql, (SortColumns){"time", "id", "seq"},
                 &(PageRequest){question.ascending, NULL, EVENTS});
    return sql;
}

static bool answers(const Known *event, Question question)
{
    const Position *at = &event->position;
    int from_start = question.start ? position_cmp(at, question.start) : 0;
    return event->is_there && at->time >= question.from && at->time <= question.until &&
           (question.key == BY_TIME || event->tenant == question.tenant) &&
           (question.key != BY_DESTINATION || event->is_matched) &&
           (question.ascending ? from_start >= 0 : from_start <= 0);
}

/* Returns how many rows there were. */
static size_t check_answer(Question question)
{
    Sql sql = as_sql(question);
    Rows rows = db_query_built(db, &sql);
    size_t count = 0;
    for (int i = 0; i < EVENTS; i++) {
        const Known *event = &known[question.ascending ? i : EVENTS - 1 - i];
        if (!answers(event, question))
            continue;
        CHECK(rows_next(&rows));
        CHECK_EQ(row_int(&rows), event->position.time);
        CHECK(str_eq(row_str(&rows), event->position.id));
        CHECK_EQ(row_int(&rows), event->position.seq);
        count++;
    }
    CHECK(!rows_next(&rows));
    return count;
}

static Question any_question(void)
{
    return (Question){
        .key = (StreamKey)pick(STREAM_KEY_COUNT),
        .tenant = pick(TENANTS),
        .from = pick(2) ? known[pick(EVENTS)].position.time : INT64_MIN,
        .until = pick(2) ? known[pick(EVENTS)].position.time : INT64_MAX,
        .ascending = pick(2),
        .start = pick(2) ? &known[pick(EVENTS)].position : NULL,
    };
}

TEST(scans_agree_with_a_plain_list_through_any_edits)
{
    static const int distinct_times[] = {1, 7, 1000, 1000000000};
    for (size_t i = 0; i < COUNT_OF(distinct_times); i++) {
        begin();
        invent_events(distinct_times[i]);
        size_t rows = 0;
        for (int round = 0; round < ROUNDS; round++) {
            edit_some(pick(3) ? STREAMS_ADD : STREAMS_REMOVE);
            for (int scan = 0; scan < SCANS; scan++)
                rows += check_answer(any_question());
        }
        CHECK(rows > EVENTS);

        for (int event = 0; event < EVENTS; event++)
            list(&known[event]);
        apply(STREAMS_REMOVE);
        CHECK_EQ(ask("SELECT count(*) FROM stream_blocks"), 0);
        end();
    }
}

static void add_attempts(int first, int last, int tenants)
{
    db_run(db,
           "WITH RECURSIVE n (i) AS (SELECT ?1 UNION ALL SELECT i + 1 FROM n WHERE i < ?2)"
           " INSERT INTO attempts SELECT i, 'id' || i, i, 't' || (i % ?3), 'd' FROM n",
           ARGS(SQL_INT(first), SQL_INT(last), SQL_INT(tenants)));
    apply(STREAMS_ADD);
}

TEST(a_slow_stream_does_not_take_a_row_for_each_position)
{
    begin();
    for (int i = 1; i <= 320; i++)
        add_attempts(i, i, 2);
    CHECK_EQ(ask("SELECT count(*) FROM stream_blocks WHERE name = 'attempts_by_time'"), 20);
    CHECK_EQ(ask("SELECT count(*) FROM attempts_by_time"), 320);
    end();
}

TEST(a_crowd_of_streams_stays_in_order_when_late_rows_come)
{
    enum { CROWD = 10000 };
    static const int rounds[] = {0, 2, 1, 3};
    begin();
    for (size_t i = 0; i < COUNT_OF(rounds); i++)
        add_attempts(rounds[i] * CROWD + 1, (rounds[i] + 1) * CROWD, CROWD);
    Rows row = db_query(db,
                        "SELECT group_concat(seq) FROM attempts_by_destination"
                        " WHERE destination_id = 'd' AND tenant_id = 't7'",
                        NO_ARGS);
    CHECK(rows_next(&row));
    CHECK_STR(row_str(&row), "7,10007,20007,30007");
    end();
}

TEST(several_streams_are_read_at_once_and_in_any_order)
{
    begin();
    add_attempts(1, 200, 2);
    CHECK_EQ(ask("SELECT sum(seq) FROM attempts_by_tenant"
                 " WHERE tenant_id IN ('t0', 't1', 'none') AND time > 1 AND time < 5"),
             2 + 3 + 4);
    CHECK_EQ(ask("SELECT seq FROM attempts_by_destination WHERE destination_id = 'd'"
                 " AND tenant_id IN ('t0', 't1') ORDER BY time DESC LIMIT 1 OFFSET 1"),
             199);
    CHECK_EQ(ask("SELECT seq FROM attempts_by_time ORDER BY id DESC"), 99);
    end();
}

TEST(a_page_needs_no_sort)
{
    begin();
    Sql sql = {.arena = arena};
    Position after = {1, STR("id"), 1};
    sqlite_run_script(db, "CREATE TABLE log (seq INTEGER PRIMARY KEY, data)");
    sql_add(&sql, "EXPLAIN QUERY PLAN SELECT data FROM events_by_tenant i CROSS JOIN log r"
                  " WHERE r.seq = i.seq AND i.tenant_id = 'a'");
    history_start_at(&sql, &(HistoryLayout){.blocks = "stream_blocks"}, &after);
    sql_add_page(&sql, (SortColumns){"i.time", "i.id", "i.seq"}, &(PageRequest){false, &after, 10});
    Rows steps = db_query_built(db, &sql);
    CHECK(rows_next(&steps) && rows_next(&steps) && !rows_next(&steps)); /* One for each table. */
    end();
}

TEST(a_query_that_names_no_stream_fails)
{
    begin();
    db_query_int(db, "SELECT count(*) FROM events_by_tenant", NO_ARGS, 0);
    CHECK(!db_end(db, &err));
    CHECK_MENTIONS(err.message, "no query solution");
    db_close(db);
}
