#include "store/replanning.h"

#include "store/sql/sql_store.h"

#define ROWS_PER_STEP 1000

typedef struct {
    Seq event;
    LaneId lane;
    Micros due, new_due;
} Move;

typedef struct {
    const SqlStore *store;
    Move last; /* That was looked at. */
    size_t seen;
    Move moves[ROWS_PER_STEP];
    size_t count;
} Step;

/* The new time is before the attempt's, so no retry is moved twice. One whose wait is longer than
 * the clock's step is left alone, which is the sooner of the two. */
static Micros due_after(Micros attempted_at, Micros due, Micros now)
{
    Micros wait = due - attempted_at;
    return wait >= 0 && now + MAX(wait, CLOCK_SKEW) < attempted_at ? now + wait : due;
}

static void consider_row(Step *step, Rows *row)
{
    Move *move = &step->last;
    move->event = row_int(row);
    move->lane = row_int(row);
    move->due = row_int(row);
    bool is_manual = row_int(row) > 0;
    Micros scheduled_at = row_int(row), attempted_at = row_int(row), now = clock_wall();
    move->new_due = is_manual || !attempted_at ? MAX(now, scheduled_at)
                                               : due_after(attempted_at, move->due, now);
    if (move->new_due < move->due)
        step->moves[step->count++] = *move;
}

static bool find_moves(Store *store, Step *step, Error *err)
{
    Db *db = sql_store_begin(store, err);
    if (!db)
        return false;
    Arena scratch = {0};
    Sql sql = {.arena = &scratch};
    sql_add(&sql,
            "SELECT event, lane, due, manual_retries,"
            " (SELECT deliver_at FROM events WHERE seq = w.event AND deliver_at > accepted_at),"
            " (SELECT max(a.time) FROM %s WHERE i.event = +w.event"
            "  AND (a.lane, a.number) = (w.lane, w.attempts))"
            " FROM pending w WHERE (event, lane) > (%lld, %lld) ORDER BY event, lane LIMIT %d",
            step->store->attempts_by_event, (long long)step->last.event, (long long)step->last.lane,
            ROWS_PER_STEP);
    step->seen = step->count = 0;
    for (Rows rows = db_query_built(db, &sql); rows_next(&rows); step->seen++)
        consider_row(step, &rows);
    bool ok = sql_store_end(store, db, err);
    arena_release(&scratch);
    return ok;
}

#define MOVE_IN(table) "UPDATE " table " SET due = $1 WHERE event = $2 AND lane = $3 AND due = $4"

/* Each may have changed its place since it was found. */
static void write_moves(Db *db, void *arg)
{
    const Step *step = arg;
    for (const Move *move = step->moves; move < step->moves + step->count; move++) {
        SqlArgs args = ARGS(SQL_INT(move->new_due), SQL_INT(move->event), SQL_INT(move->lane),
                            SQL_INT(move->due));
        db_send(db, MOVE_IN("blocked"), args);
        db_send(db, MOVE_IN("held"), args);
        db_send(db, MOVE_IN("waiting"), args);
    }
}

static bool move_all(Store *store, int64_t *moved, Error *err)
{
    Step *step = NEW(Step);
    step->store = sql_store_of(store);
    bool ok = sql_store_catch_up(store, err);
    for (bool has_more = ok; has_more; has_more = ok && step->seen == ROWS_PER_STEP) {
        ok = find_moves(store, step, err) &&
             (!step->count || sql_store_write(store, write_moves, step, err));
        *moved += (int64_t)step->count;
    }
    free(step);
    return ok;
}

typedef struct {
    Micros latest;     /* Of the newest event and the latest attempt. */
    Micros store_time; /* By the database's clock, or 0. */
} Signs;

static bool read_signs(Store *store, Signs *signs, Error *err)
{
    const char *ask_time = sql_store_of(store)->ask_time;
    Db *db = sql_store_begin(store, err);
    if (!db)
        return false;
    signs->latest =
        db_query_int(db, "SELECT accepted_at FROM events ORDER BY seq DESC LIMIT 1", NO_ARGS, 0);
    signs->store_time = ask_time ? db_query_int(db, ask_time, NO_ARGS, 0) : 0;

    Arena scratch = {0};
    LogQuery query = {.page.limit = 1, .from = clock_wall() + CLOCK_SKEW, .until = TIME_NEVER};
    AttemptPage page;
    bool ok =
        sql_store_end(store, db, err) && store_list_attempts(store, &query, &scratch, &page, err);
    if (ok && page.count)
        signs->latest = MAX(signs->latest, page.attempts->time);
    arena_release(&scratch);
    return ok;
}

bool replanning_run(Store *store, Replanning *replanning, bool was_stepped, Error *err)
{
    Signs signs;
    replanning->moved = 0;
    if (!read_signs(store, &signs, err))
        return false;
    Micros now = clock_wall(), lead = now - clock_monotonic();
    bool has_new_sign = signs.latest > now + CLOCK_SKEW && signs.latest != replanning->latest_seen;
    if (was_stepped || has_new_sign || lead < replanning->lead - CLOCK_SKEW)
        replanning->passes_owed = 2;
    replanning->lead = lead;
    replanning->latest_seen = signs.latest;

    /* A node whose own clock is behind would make every retry early for all the others. */
    if (!replanning->passes_owed || signs.store_time > now + CLOCK_SKEW)
        return true;
    if (!move_all(store, &replanning->moved, err))
        return false;
    replanning->passes_owed--;
    return true;
}
