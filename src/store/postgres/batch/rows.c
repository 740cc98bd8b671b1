#include "store/postgres/batch/parts.h"

Item *batch_next_item(Batch *batch, Rows *rows)
{
    return rows->cursor && rows_next(rows) ? &batch->items[row_int(rows)] : NULL;
}

void batch_add_delivery(Batch *batch, Seq event, LaneId lane, NextState state, Stamp stamp)
{
    columns_add_row(&batch->deliveries, ARGS(SQL_INT(event), SQL_INT(lane), SQL_INT(state.due),
                                             SQL_INT(state.attempts), SQL_INT(state.manual_retries),
                                             SQL_INT(stamp.owner), SQL_INT(stamp.ticket)));
}
