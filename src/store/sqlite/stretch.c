#include "store/sqlite/stretch.h"

#include "store/sqlite/row_queue.h"
#include "store/sqlite/streams/editing.h"

/* In a transaction each, since the store's log cannot start over while it is being read. */
#define SEQS_AT_ONCE 4096

typedef struct {
    Position position;
    Str tenant_id;
    union {
        Micros taken_at; /* Of an event, or 0. */
        Seq event;       /* Of an attempt. */
    };
} Entry;

/* The stretch's events, or its attempts. */
typedef struct {
    StreamBatch streams;
    const Entry **entries;
    size_t count;
} Log;

static void read_log(Log *log, Rows rows)
{
    while (rows_next(&rows)) {
        Entry *entry = arena_alloc(&log->streams.arena, sizeof *entry);
        entry->tenant_id = stream_batch_add(&log->streams, &rows, &entry->position);
        entry->event = row_int(&rows);
        log->entries[log->count++] = entry;
    }
}

static bool read_logs(Db *db, SqlArgs range, Log *events, Log *attempts, Error *err)
{
    db_begin(db, TIME_NEVER);
    read_log(events, db_query(db,
                              "SELECT " EVENT_STREAM_COLUMNS ", (matched_ids <> '[]') * accepted_at"
                              " FROM events WHERE seq > ? AND seq <= ?",
                              range));
    read_log(attempts, db_query(db,
                                "SELECT " ATTEMPT_STREAM_COLUMNS ", event"
                                " FROM attempts WHERE seq > ? AND seq <= ?",
                                range));
    return db_end(db, err);
}

static int by_id(const void *a, const void *b)
{
    return str_cmp((*(const Entry *const *)a)->position.id,
                   (*(const Entry *const *)b)->position.id);
}

/* So that each page of an index is visited about once. Ids that follow the clock need no help. */
static void gather_by_id(Log *log)
{
    enum { LONG_RUN = 8 };
    size_t runs = 0;
    for (size_t i = 1; i < log->count; i++)
        runs += by_id(&log->entries[i - 1], &log->entries[i]) > 0;
    if (runs > log->count / LONG_RUN)
        qsort(log->entries, log->count, sizeof *log->entries, by_id);
}

static void add_events(Db *db, Log *events)
{
    RowQueue rows = ROW_QUEUE("events_by_id", "(?, ?, ?, nullif(?, 0))");
    gather_by_id(events);
    for (size_t i = 0; i < events->count; i++) {
        const Entry *event = events->entries[i];
        row_queue_add(&rows, db,
                      ARGS(SQL_STR(event->position.id), SQL_STR(event->tenant_id),
                           SQL_INT(event->position.seq), SQL_INT(event->taken_at)));
    }
    row_queue_flush(&rows, db);
    streams_apply(db, STREAMS_ADD, &events->streams);
}

static void add_attempts(Db *db, Log *attempts)
{
    RowQueue rows = ROW_QUEUE("attempts_by_event", "(?, ?)");
    for (size_t i = 0; i < attempts->count; i++) {
        const Entry *attempt = attempts->entries[i];
        row_queue_add(&rows, db, ARGS(SQL_INT(attempt->event), SQL_INT(attempt->position.seq)));
    }
    row_queue_flush(&rows, db);

    rows = ROW_QUEUE("attempts_by_id", "(?, ?)");
    gather_by_id(attempts);
    for (size_t i = 0; i < attempts->count; i++) {
        const Position *position = &attempts->entries[i]->position;
        row_queue_add(&rows, db, ARGS(SQL_STR(position->id), SQL_INT(position->seq)));
    }
    row_queue_flush(&rows, db);
    streams_apply(db, STREAMS_ADD, &attempts->streams);
}

static Log log_new(const StreamIndexes *indexes, size_t most)
{
    Log log = {.streams.indexes = indexes};
    log.entries = arena_alloc(&log.streams.arena, most * sizeof *log.entries);
    return log;
}

bool stretch_index(Db *db, Seq after, Seq last, Error *err)
{
    Log events = log_new(&event_indexes, last - after);
    Log attempts = log_new(&attempt_indexes, last - after);
    bool ok = true;
    for (Seq from = after; ok && from < last; from += SEQS_AT_ONCE)
        ok = read_logs(db, ARGS(SQL_INT(from), SQL_INT(MIN(from + SEQS_AT_ONCE, last))), &events,
                       &attempts, err);
    if (ok) {
        db_begin(db, TIME_NEVER);
        add_events(db, &events);
        add_attempts(db, &attempts);
        db_run(db, "UPDATE progress SET watermark = ?", ARGS(SQL_INT(last)));
        ok = db_end(db, err);
    }
    stream_batch_free(&events.streams);
    stream_batch_free(&attempts.streams);
    return ok;
}
