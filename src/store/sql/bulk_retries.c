/* A retry that is on hold is a row of `undelivered` whose fate is to wait. No lane sees it. */
#include "store/sql/bulk_ops.h"

#include <inttypes.h>

typedef struct {
    const PlannedRetry *retries;
    size_t count;
    int64_t applied;
} Retries;

/* "IS TRUE" leaves a planner only the primary key. */
static void add_untouched_failures(Buf *sql, const Retries *job)
{
    buf_printf(sql, " WHERE fate IN (%d, %d) AND event IN (", FATE_WAITING, FATE_FAILED);
    for (size_t i = 0; i < job->count; i++)
        buf_printf(sql, "%s%" PRId64, i ? "," : "", job->retries[i].event);
    buf_printf(sql, ") AND ((event, lane, ended_at) IN (VALUES ");
    for (const PlannedRetry *retry = job->retries; retry < job->retries + job->count; retry++)
        buf_printf(sql, "%s(%" PRId64 ",%" PRId64 ",%" PRId64 ")", retry > job->retries ? "," : "",
                   retry->event, retry->lane, retry->failed_at);
    buf_printf(sql, ")) IS TRUE RETURNING event, lane, attempts");
}

static void write_holds(Db *db, void *arg)
{
    Retries *job = arg;
    Buf sql = {0};
    buf_printf(&sql, "UPDATE undelivered SET fate = %d, reason = '%s'", FATE_WAITING,
               REASON_ON_HOLD.ptr);
    add_untouched_failures(&sql, job);
    job->applied = 0;
    for (Rows rows = bulk_query_text(db, buf_str(&sql)); rows_next(&rows);)
        job->applied++;
    buf_free(&sql);
}

static Micros due_of(const Retries *job, Seq event, LaneId lane)
{
    Micros due = TIME_NEVER;
    for (size_t i = 0; i < job->count; i++)
        if (job->retries[i].event == event && job->retries[i].lane == lane)
            due = MIN(due, job->retries[i].due);
    return due;
}

static void write_releases(Db *db, void *arg)
{
    Retries *job = arg;
    Buf removal = {0}, insertion = {0};
    buf_printf(&removal, "DELETE FROM undelivered");
    add_untouched_failures(&removal, job);
    buf_printf(&insertion,
               "INSERT INTO waiting (lane, due, event, attempts, manual_retries) VALUES");
    job->applied = 0;
    for (Rows rows = bulk_query_text(db, buf_str(&removal)); rows_next(&rows);) {
        Seq event = row_int(&rows);
        LaneId lane = row_int(&rows);
        buf_printf(&insertion, "%s(%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 ",0)",
                   job->applied++ ? "," : "", lane, due_of(job, event, lane), event,
                   row_int(&rows));
    }
    if (job->applied)
        bulk_run_text(db, buf_str(&insertion));
    buf_free(&removal);
    buf_free(&insertion);
}

static bool apply_retries(Bulk *bulk, SqlWork *work, Retries job, int64_t *count, Error *err)
{
    bool ok = job.count == 0 || bulk_write(bulk, work, &job, err);
    *count += job.applied;
    return ok;
}

bool bulk_hold_retries(Bulk *bulk, const PlannedRetry *retries, size_t retry_count, int64_t *count,
                       Error *err)
{
    return apply_retries(bulk, write_holds, (Retries){retries, retry_count, 0}, count, err);
}

bool bulk_release_retries(Bulk *bulk, const PlannedRetry *retries, size_t retry_count,
                          int64_t *count, Error *err)
{
    return apply_retries(bulk, write_releases, (Retries){retries, retry_count, 0}, count, err);
}

static void write_end_of_holds(Db *db, void *unused)
{
    (void)unused;
    db_send(db, "UPDATE undelivered SET fate = $1, reason = $2 WHERE fate = $3",
            ARGS(SQL_INT(FATE_FAILED), SQL_STR(REASON_NO_RETRY_LEFT), SQL_INT(FATE_WAITING)));
}

bool bulk_end_holds(Bulk *bulk, Error *err)
{
    return bulk_write(bulk, write_end_of_holds, NULL, err);
}
