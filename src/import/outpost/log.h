/* log.h: the events and attempts in Outpost's PostgreSQL, read in read-only transactions.
 * Threads: one at a time; every call blocks. */
#pragma once

#include "import/outpost/retry_queue.h"
#include "store/bulk.h"

typedef struct OutpostLog OutpostLog;

/* Fails with ERR_NOT_FOUND if the database has no tables of Outpost's. */
MUST_USE bool outpost_log_open(Str url, OutpostLog **out, Error *err);
void outpost_log_close(OutpostLog *log); /* NULL is fine. */

typedef enum { LOG_OF_ATTEMPTS, LOG_OF_EVENTS } LogTable;

/* A stretch of time in which a table has rows. */
typedef struct {
    Micros from, until; /* Up to, and without. */
    int64_t rows;
    Str fingerprint; /* Changes when it gains or loses one. */
} Period;

typedef struct {
    LogTable table;
    Period *periods; /* In order. */
    size_t count;
    int64_t rows;
} Survey;

/* Reads only the table's primary key. From then on, no attempt is given that is later than the last
 * one that this saw. */
MUST_USE bool outpost_log_survey(OutpostLog *log, LogTable table, Arena *arena, Survey *survey,
                                 Error *err);

/* Start one with its table, and the time from a Period. */
typedef struct {
    LogTable table;
    Micros time, until;
    Str id;
} LogCursor;

/* Of bounded size. Its records have no seqs or lanes. Starts zeroed; release its arena. */
typedef struct {
    Arena arena;
    HistoryRecord *records;
    size_t *places; /* Of each record's retry, among those that were asked about. */
    size_t count;
    size_t damaged; /* Rows that were left out. */
    bool is_full;   /* There may be more: at the cursor, or from this place among the retries. */
    LogCursor next;
    size_t next_place;
} LogPage;

/* An attempt comes with its event. So, of the events, it gives only those that have no attempt. */
MUST_USE bool outpost_log_read(OutpostLog *log, LogCursor cursor, LogPage *page, Error *err);
/* The latest attempt of each retry that has one. */
MUST_USE bool outpost_log_find(OutpostLog *log, OutpostRetries retries, LogPage *page, Error *err);
