#include "store/sqlite/event_loading.h"

#include "base/encoding.h"
#include "store/sql/records.h"
#include "store/sql/sql_store.h"

static Sql select_events(Arena *arena, const Seq *seqs, size_t count)
{
    Buf list = {0};
    for (size_t i = 0; i < count; i++) {
        buf_add_char(&list, i ? ',' : '(');
        buf_add(&list, decimal_encode(arena, seqs[i]));
    }
    Sql sql = {.arena = arena};
    sql_add(&sql, "SELECT " EVENT_COLUMNS ", data FROM events WHERE seq IN %s) ORDER BY seq",
            list.ptr);
    buf_free(&list);
    return sql;
}

static void read_events(Rows rows, const Seq *seqs, size_t count, SharedEvent **out)
{
    for (size_t at = 0; rows_next(&rows);) {
        Event event = record_read_event(&rows, NULL);
        SharedEvent *shared = event_share(&event);
        for (; at < count && seqs[at] <= event.seq; at++)
            if (seqs[at] == event.seq)
                out[at] = event_retain(shared);
        event_release(shared);
    }
}

bool sqlite_load_events(Store *store, const Seq *seqs, size_t count, SharedEvent **out, Error *err)
{
    Db *db = sql_store_begin(store, err);
    if (!db)
        return false;
    for (size_t i = 0; i < count; i++)
        out[i] = NULL;
    Arena scratch = {0};
    Sql sql = select_events(&scratch, seqs, count);
    read_events(db_query_built(db, &sql), seqs, count, out);
    bool ok = sql_store_end(store, db, err);
    arena_release(&scratch);
    for (size_t i = 0; !ok && i < count; i++)
        event_release(out[i]);
    return ok;
}
