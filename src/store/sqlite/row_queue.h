/* row_queue.h: rows on their way into one table, many to a statement.
 * Ownership: a row's text is borrowed, and the row cannot be read, until the queue is flushed. */
#pragma once

#include "store/sql/db.h"

enum { QUEUED_ROWS = 16, WIDEST_QUEUED_ROW = 17 };

typedef struct {
    const char *insert_one, *insert_all;
    size_t rows, width;
    SqlValue values[QUEUED_ROWS * WIDEST_QUEUED_ROW];
} RowQueue;

#define FOUR_ROWS(row) row "," row "," row "," row

/* An empty one. With OR FAIL, SQLite keeps no copies for undoing half a statement, which nobody
 * needs: the whole transaction is rolled back. */
#define ROW_QUEUE(table, row)                                      \
    ((RowQueue){.insert_one = "INSERT INTO " table " VALUES " row, \
                .insert_all = "INSERT OR FAIL INTO " table " VALUES " FOUR_ROWS(FOUR_ROWS(row))})

void row_queue_add(RowQueue *queue, Db *db, SqlArgs row);
void row_queue_flush(RowQueue *queue, Db *db);
