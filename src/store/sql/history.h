/* history.h: pages of events and attempts. Each runs in the caller's transaction, which must not
 * have read anything yet. */
#pragma once

#include "store/sql/db.h"

/* How a back end indexes its two logs. Both have the same orders, named <log>_by_<key>. */
typedef struct {
    /* If every index is a table of its own, filled behind the log: the query for the last seq that
     * they hold. If NULL, only events_by_destination is a table. */
    const char *watermark;
    /* If the indexes by time, tenant and destination are those of sqlite/streams/tables.h: the
     * table that stores them. */
    const char *blocks;
    const char *matched_ids; /* Turns r.matched_ids into rows with a column `value`. */
    /* Opens, with two parentheses, "is a result of this query", which must then be run first. */
    const char *is_result_of;
    const char *steer_planner; /* A statement that comes first, or NULL. */
} HistoryLayout;

/* Beside a page's own condition, spares a packed index, as `i`, the other rows of that position's
 * time. NULL is fine. */
void history_start_at(Sql *sql, const HistoryLayout *layout, const Position *position);

void history_list_events(Db *db, const HistoryLayout *layout, const LogQuery *query, Arena *arena,
                         EventPage *page);
void history_list_attempts(Db *db, const HistoryLayout *layout, const LogQuery *query, Arena *arena,
                           AttemptPage *page);
