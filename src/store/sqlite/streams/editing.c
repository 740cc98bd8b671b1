#include "store/sqlite/streams/editing.h"

#include "base/prefetch.h"

/* A smaller block takes in what follows it. A larger one is not worth writing again. */
#define ENOUGH_POSITIONS 16
/* In a batch of more streams than this, topping up their blocks would double the time it takes. */
#define CROWD_OF_STREAMS 16384

static int by_stream(const void *a, const void *b)
{
    const StreamPart *left = *(StreamPart *const *)a, *right = *(StreamPart *const *)b;
    int order = str_cmp(left->stream.name, right->stream.name);
    return order ? order : str_cmp(left->node.key, right->node.key);
}

static int by_position(const void *a, const void *b)
{
    return position_cmp(*(const PositionRef *)a, *(const PositionRef *)b);
}

/* Changing a stream. Each of these is given the changes that fall within one block, or those that
 * precede every block, with an empty one. */

static void add(Db *db, const Stream *stream, const Block *block, const PositionRef *added,
                size_t count)
{
    bool is_left_alone = block->count >= ENOUGH_POSITIONS &&
                         position_cmp(&block->positions[block->count - 1], added[0]) < 0;
    size_t old_count = is_left_alone ? 0 : block->count, total = old_count + count;

    Position *merged = NEW_ARRAY(Position, total);
    for (size_t i = 0, old = 0; i < total; i++) {
        size_t fresh = i - old;
        bool old_is_next =
            old < old_count &&
            (fresh == count || position_cmp(&block->positions[old], added[fresh]) < 0);
        merged[i] = old_is_next ? block->positions[old++] : *added[fresh];
        prefetch(merged[i].id.ptr, merged[i].id.len);
    }
    if (old_count)
        block_replace(db, stream, block, merged, total);
    else
        block_add(db, stream, merged, total);
    free(merged);
}

static void take_out(Db *db, const Stream *stream, const Block *block, const PositionRef *removed,
                     size_t count)
{
    Position kept[BLOCK_CAPACITY];
    size_t kept_count = 0;
    for (size_t i = 0; i < block->count; i++) {
        PositionRef position = &block->positions[i];
        if (!bsearch(&position, removed, count, sizeof *removed, by_position))
            kept[kept_count++] = *position;
    }
    if (kept_count < block->count)
        block_replace(db, stream, block, kept, kept_count);
}

/* From the last change back, since the block that a position falls in starts at or before it. */
static void edit_stream(Db *db, StreamEdit edit, StreamPart *part)
{
    Block block = {0};
    for (size_t end = part->count, start; end > 0; end = start) {
        block_find_at_or_before(db, &part->stream, *part->positions[end - 1], &block);
        start = block.count ? end - 1 : 0;
        while (start > 0 && position_cmp(part->positions[start - 1], block.positions) >= 0)
            start--;
        (edit == STREAMS_ADD ? add : take_out)(db, &part->stream, &block, part->positions + start,
                                               end - start);
    }
    block_free(&block);
}

/* Of the whole log, and so of any of its streams. */
static Micros latest_time(Db *db, const StreamIndexes *indexes)
{
    Block block = {0};
    block_find_at_or_before(db, &(Stream){.name = indexes->names[BY_TIME]},
                            (Position){.time = INT64_MAX}, &block);
    Micros time = block.count ? block.positions[block.count - 1].time : INT64_MIN;
    block_free(&block);
    return time;
}

void streams_apply(Db *db, StreamEdit edit, StreamBatch *batch)
{
    static const Block no_block;
    if (batch->count == 0)
        return;
    Micros latest = latest_time(db, batch->indexes);
    /* In the table's order, so that each of its pages is visited once. */
    qsort(batch->parts, batch->count, sizeof *batch->parts, by_stream);
    for (size_t i = 0; i < batch->count; i++) {
        StreamPart *part = batch->parts[i];
        if (part->needs_sorting)
            qsort(part->positions, part->count, sizeof *part->positions, by_position);
        bool is_all_new = edit == STREAMS_ADD && part->positions[0]->time > latest;
        if (is_all_new && (part->count >= ENOUGH_POSITIONS || batch->count > CROWD_OF_STREAMS))
            add(db, &part->stream, &no_block, part->positions, part->count);
        else
            edit_stream(db, edit, part);
    }
}

static void edit_log(Db *db, StreamEdit edit, const StreamIndexes *indexes, const char *columns,
                     const char *table)
{
    StreamBatch batch = {.indexes = indexes};
    Sql sql = {.arena = &batch.arena};
    sql_add(&sql, "SELECT %s FROM %s", columns, table);
    for (Rows rows = db_query_built(db, &sql); rows_next(&rows);)
        stream_batch_add(&batch, &rows, ARENA_NEW(&batch.arena, Position));
    streams_apply(db, edit, &batch);
    stream_batch_free(&batch);
}

void streams_edit(Db *db, StreamEdit edit, const char *events, const char *attempts)
{
    edit_log(db, edit, &event_indexes, EVENT_STREAM_COLUMNS, events);
    edit_log(db, edit, &attempt_indexes, ATTEMPT_STREAM_COLUMNS, attempts);
}
