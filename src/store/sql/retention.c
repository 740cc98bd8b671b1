#include "store/sql/retention.h"

#include "store/rollups.h"
#include "store/sql/sql_store.h"

#define SHORTEST_REST SECONDS(2)
#define COMMIT_TIME SECONDS(1) /* News is of a change that was submitted, not yet committed. */
#define LONGEST_REST HOURS(1)
#define REST_PER_SPARED_EVENT MILLIS(1) /* Hundreds of times what it costs to look at one. */
#define TRIM_SHARE 20 /* It trims this part of the limit more, so that batches are large. */
#define JOB_AGE_BY_DEFAULT HOURS(30 * 24)
#define TIDY_ROWS 1000

/* What is left over from other work. */

typedef struct {
    Micros jobs_until;
    bool has_more;
} Tidying;

static void write_tidying(Db *db, void *arg)
{
    Tidying *tidying = arg;
    SqlValue limit = SQL_INT(TIDY_ROWS);
    int jobs = db_run(db,
                      "DELETE FROM jobs WHERE id IN (SELECT id FROM jobs"
                      " WHERE status <> 'running' AND updated_at <= $1 LIMIT $2)",
                      ARGS(SQL_INT(tidying->jobs_until), limit));
    int lanes = db_run(db,
                       "DELETE FROM lanes WHERE lane IN (SELECT lane FROM lanes l WHERE lane > 0"
                       " AND NOT EXISTS (SELECT 1 FROM destinations WHERE lane = l.lane) LIMIT $1)",
                       ARGS(limit));
    int tallies = db_run(db,
                         "DELETE FROM tallies WHERE expires_at <= $1 AND key IN"
                         " (SELECT key FROM tallies WHERE expires_at <= $1 LIMIT $2)",
                         ARGS(SQL_INT(clock_wall()), limit));
    tidying->has_more = jobs == TIDY_ROWS || lanes == TIDY_ROWS || tallies == TIDY_ROWS;
}

static bool tidy_if_due(Retention *retention, Error *err)
{
    if (clock_monotonic() < retention->tidy_at)
        return true;
    Micros age = retention->limits.max_age ? retention->limits.max_age : JOB_AGE_BY_DEFAULT;
    Tidying tidying = {.jobs_until = clock_wall() - age};
    if (!sql_store_write(retention->store, write_tidying, &tidying, err))
        return false;
    retention->tidy_at = clock_monotonic() + (tidying.has_more ? 0 : LONGEST_REST);
    return true;
}

/* Events. */

typedef struct {
    int64_t excess; /* Bytes that must go, whatever their age. */
    Arena arena;
    SeqList events;
    Seq last; /* That was looked at. */
    size_t spared;
    Micros again_in;
} Batch;

static int64_t excess_of(Retention *retention, Usage usage)
{
    int64_t limit = retention->limits.max_bytes, goal = limit - limit / TRIM_SHARE;
    retention->is_trimming = usage.bytes > (retention->is_trimming ? goal : limit);
    return retention->is_trimming ? usage.bytes - goal : 0;
}

static Micros expires_in(const Retention *retention, Micros accepted_at)
{
    Micros max_age = retention->limits.max_age;
    return max_age ? accepted_at + max_age - clock_wall() : TIME_NEVER;
}

static void pick(const Retention *retention, Db *db, size_t limit, Batch *batch)
{
    Sql sql = {.arena = &batch->arena};
    sql_add(&sql,
            "SELECT seq, accepted_at,"
            " coalesce((SELECT 0 FROM pending WHERE event = e.seq LIMIT 1), %s)"
            " FROM events e WHERE seq > ",
            sql_store_removal(retention->store)->event_bytes);
    sql_add_value(&sql, SQL_INT(retention->after));
    sql_add(&sql, " ORDER BY seq LIMIT %zu", limit);

    size_t seen = 0;
    int64_t total = 0;
    Micros impossibly_late = clock_wall() + LONGEST_REST;
    for (Rows rows = db_query_built(db, &sql); total < MAX_BATCH_BYTES && rows_next(&rows);) {
        Seq seq = row_int(&rows);
        Micros accepted_at = row_int(&rows), time_left = expires_in(retention, accepted_at);
        int64_t bytes = row_int(&rows); /* 0 if it is unfinished. */
        bool is_due = total < batch->excess || time_left <= 0;
        /* One that a wrong clock has dated ahead must not keep all that follow it. */
        if (!is_due && accepted_at < impossibly_late) {
            batch->again_in = MAX(time_left, SHORTEST_REST);
            return;
        }
        seen++;
        batch->last = seq;
        if (is_due && bytes) {
            ARENA_APPEND(&batch->arena, batch->events.items, batch->events.count, seq);
            total += bytes;
        } else {
            batch->spared++;
        }
    }
    batch->again_in = seen == limit || total >= MAX_BATCH_BYTES ? 0 : TIME_NEVER;
}

static bool fill_batch(const Retention *retention, size_t limit, Batch *batch, Error *err)
{
    arena_release(&batch->arena);
    *batch = (Batch){.excess = batch->excess, .last = retention->after};
    Db *db = sql_store_begin(retention->store, err);
    if (db)
        pick(retention, db, limit, batch);
    return db && sql_store_end(retention->store, db, err);
}

static bool measure(const Retention *retention, Usage *usage, Error *err)
{
    *usage = (Usage){.again_in = TIME_NEVER};
    return !retention->limits.max_bytes ||
           sql_store_removal(retention->store)->measure(retention->store, usage, err);
}

static bool remove_batch(Retention *retention, Usage before, Batch *batch, Error *err)
{
    Store *store = retention->store;
    const RemovalOps *ops = sql_store_removal(store);
    /* Most steps find nothing to do, and one event is enough to tell. */
    if (!fill_batch(retention, 1, batch, err))
        return false;
    if (batch->last == retention->after)
        return true;

    Usage now;
    if (!sql_store_catch_up(store, err) || !fill_batch(retention, ops->batch_events, batch, err) ||
        !measure(retention, &now, err))
        return false;
    if (store_is_shared(store) && now.bytes < before.bytes) {
        batch->again_in = SHORTEST_REST; /* Another node is removing the same excess. */
        return true;
    }
    SeqList events = batch->events;
    if (events.count &&
        (!rollups_take_over(store, events.items[0], events.items[events.count - 1], err) ||
         !ops->remove(store, events, KEEP_UNFINISHED, &batch->spared, err)))
        return false;
    retention->after = batch->last;
    retention->spared += batch->spared;
    if (batch->excess && batch->events.count)
        batch->again_in = MIN(batch->again_in, SHORTEST_REST); /* The sizes were estimates. */
    return true;
}

static Micros next_pass_at(const Retention *retention)
{
    bool has_news = retention->news_at + COMMIT_TIME > retention->began_at;
    Micros rest = has_news ? SHORTEST_REST : LONGEST_REST;
    return retention->began_at + rest + (Micros)retention->spared * REST_PER_SPARED_EVENT;
}

bool retention_step(Retention *retention, Micros *again_in, Error *err)
{
    if (retention->after == 0 || clock_monotonic() >= next_pass_at(retention)) {
        retention->began_at = clock_monotonic();
        retention->after = 0;
        retention->spared = 0;
    }
    Usage usage;
    if (!measure(retention, &usage, err))
        return false;
    Batch batch = {.excess = excess_of(retention, usage)};
    bool ok = remove_batch(retention, usage, &batch, err) && tidy_if_due(retention, err);
    arena_release(&batch.arena);

    Micros wake_at = MIN(retention->tidy_at, next_pass_at(retention));
    *again_in = MIN(MIN(batch.again_in, usage.again_in), wake_at - clock_monotonic());
    return ok;
}
