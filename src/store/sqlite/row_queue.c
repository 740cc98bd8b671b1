#include "store/sqlite/row_queue.h"

#include "base/prefetch.h"

void row_queue_add(RowQueue *queue, Db *db, SqlArgs row)
{
    assert(row.count <= WIDEST_QUEUED_ROW);
    queue->width = row.count;
    memcpy(&queue->values[queue->rows * row.count], row.values, row.count * sizeof *row.values);
    for (size_t i = 0; i < row.count; i++)
        if (row.values[i].type == SQL_TEXT)
            prefetch(row.values[i].text.ptr, row.values[i].text.len);

    if (++queue->rows == QUEUED_ROWS) {
        db_run(db, queue->insert_all, (SqlArgs){queue->values, queue->rows * row.count});
        queue->rows = 0;
    }
}

void row_queue_flush(RowQueue *queue, Db *db)
{
    for (size_t i = 0; i < queue->rows; i++)
        db_run(db, queue->insert_one, (SqlArgs){&queue->values[i * queue->width], queue->width});
    queue->rows = 0;
}
