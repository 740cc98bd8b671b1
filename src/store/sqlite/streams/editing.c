#include "store/sqlite/streams/editing.h"

#include "base/json.h"
#include "base/map.h"

/* A smaller block takes in what follows it. A larger one is not worth writing again. */
#define ENOUGH_POSITIONS 16

typedef const Position *PositionRef;

/* One stream's part of a batch. */
typedef struct {
    MapNode node;
    Stream stream;
    PositionRef *positions;
    size_t count;
} Part;

typedef struct {
    const StreamIndexes *indexes;
    Arena arena;
    Map by_key[STREAM_KEY_COUNT];
    Part **parts;
    size_t count;
    Buf key;
} Batch;

/* Sorting a batch into its streams. */

static Part *part_of(Batch *batch, StreamKey by, Str destination_id, Str tenant_id)
{
    batch->key.len = 0;
    buf_add(&batch->key, destination_id);
    buf_add_char(&batch->key, '\0');
    buf_add(&batch->key, tenant_id);
    Part *part = MAP_FIND(&batch->by_key[by], buf_str(&batch->key), Part, node);
    if (part)
        return part;

    Str key = arena_copy(&batch->arena, buf_str(&batch->key));
    part = ARENA_NEW(&batch->arena, Part);
    part->stream = (Stream){batch->indexes->names[by],
                            {key.ptr, destination_id.len},
                            str_skip(key, destination_id.len + 1)};
    map_insert(&batch->by_key[by], &part->node, key);
    ARENA_APPEND(&batch->arena, batch->parts, batch->count, part);
    return part;
}

static void file_under(Batch *batch, StreamKey by, Str destination_id, Str tenant_id,
                       PositionRef position)
{
    Part *part = part_of(batch, by, destination_id, tenant_id);
    ARENA_APPEND(&batch->arena, part->positions, part->count, position);
}

static void file_under_each(Batch *batch, Str destination_ids, Str tenant_id, PositionRef position)
{
    Arena scratch = {0};
    yyjson_arr_iter ids = yyjson_arr_iter_with(json_parse_own(&scratch, destination_ids));
    for (Json *id; (id = yyjson_arr_iter_next(&ids));)
        file_under(batch, BY_DESTINATION, json_str(id), tenant_id, position);
    arena_release(&scratch);
}

static void collect(Batch *batch, Rows rows)
{
    while (rows_next(&rows)) {
        Position *position = ARENA_NEW(&batch->arena, Position);
        position->time = row_int(&rows);
        position->id = row_copy(&rows, &batch->arena);
        position->seq = row_int(&rows);
        Str tenant_id = row_str(&rows), destinations = row_str(&rows);

        file_under(batch, BY_TIME, STR(""), STR(""), position);
        file_under(batch, BY_TENANT, STR(""), tenant_id, position);
        if (batch->indexes == &event_indexes)
            file_under_each(batch, destinations, tenant_id, position);
        else
            file_under(batch, BY_DESTINATION, destinations, tenant_id, position);
    }
}

static int by_stream(const void *a, const void *b)
{
    const Part *left = *(Part *const *)a, *right = *(Part *const *)b;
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
    for (size_t old = 0, new = 0; old + new < total;) {
        Position *next = &merged[old + new];
        if (new == count || (old < old_count && position_cmp(&block->positions[old], added[new]) < 0))
            *next = block->positions[old++];
        else
            *next = *added[new++];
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
static void edit_stream(Db *db, StreamEdit edit, Part *part)
{
    Block block = {0};
    qsort(part->positions, part->count, sizeof *part->positions, by_position);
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

static void edit_log(Db *db, StreamEdit edit, const StreamIndexes *indexes, const char *table,
                     const char *destinations)
{
    Batch batch = {.indexes = indexes};
    Sql sql = {.arena = &batch.arena};
    sql_add(&sql, "SELECT time, id, seq, tenant_id, %s FROM %s", destinations, table);
    collect(&batch, db_query_built(db, &sql));

    if (batch.count) /* In the table's order, so that each of its pages is visited once. */
        qsort(batch.parts, batch.count, sizeof *batch.parts, by_stream);
    for (size_t i = 0; i < batch.count; i++)
        edit_stream(db, edit, batch.parts[i]);

    for (StreamKey by = 0; by < STREAM_KEY_COUNT; by++)
        map_free(&batch.by_key[by], NULL);
    buf_free(&batch.key);
    arena_release(&batch.arena);
}

void streams_edit(Db *db, StreamEdit edit, const char *events, const char *attempts)
{
    edit_log(db, edit, &event_indexes, events, "matched_ids");
    edit_log(db, edit, &attempt_indexes, attempts, "destination_id");
}
