#include "store/sqlite/streams/editing.h"

#include "base/json.h"
#include "base/map.h"
#include "base/prefetch.h"

/* A smaller block takes in what follows it. A larger one is not worth writing again. */
#define ENOUGH_POSITIONS 16
/* In a batch of more streams than this, topping up their blocks would double the time it takes. */
#define CROWD_OF_STREAMS 16384

typedef const Position *PositionRef;

/* One stream's part of a batch. */
typedef struct Part {
    MapNode node;
    Stream stream;
    PositionRef *positions;
    size_t count;
    Micros latest;
    bool needs_sorting;
    struct Part *last_destination; /* Of a tenant's: the next row is likely to be for it too. */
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

    part = ARENA_NEW(&batch->arena, Part);
    Str key = arena_copy(&batch->arena, buf_str(&batch->key));
    part->stream = (Stream){batch->indexes->names[by],
                            {key.ptr, destination_id.len},
                            str_skip(key, destination_id.len + 1)};
    map_insert(&batch->by_key[by], &part->node, key);
    ARENA_APPEND(&batch->arena, batch->parts, batch->count, part);
    return part;
}

static void file_in(Batch *batch, Part *part, PositionRef position)
{
    part->needs_sorting |= part->count && position->time <= part->latest;
    part->latest = position->time;
    ARENA_APPEND(&batch->arena, part->positions, part->count, position);
}

static void file_by_destination(Batch *batch, Part *tenant, Str id, PositionRef position)
{
    if (!tenant->last_destination || !str_eq(tenant->last_destination->stream.destination_id, id))
        tenant->last_destination = part_of(batch, BY_DESTINATION, id, tenant->stream.tenant_id);
    file_in(batch, tenant->last_destination, position);
}

static void file_by_destinations(Batch *batch, Part *tenant, Str ids, PositionRef position)
{
    Arena scratch = {0};
    yyjson_arr_iter each = yyjson_arr_iter_with(json_parse_own(&scratch, ids));
    for (Json *id; (id = yyjson_arr_iter_next(&each));)
        file_by_destination(batch, tenant, json_str(id), position);
    arena_release(&scratch);
}

static void collect(Batch *batch, Rows rows)
{
    Part *everyone = part_of(batch, BY_TIME, STR(""), STR(""));
    while (rows_next(&rows)) {
        Position *position = ARENA_NEW(&batch->arena, Position);
        position->time = row_int(&rows);
        position->id = row_copy(&rows, &batch->arena);
        position->seq = row_int(&rows);
        Part *tenant = part_of(batch, BY_TENANT, STR(""), row_str(&rows));

        file_in(batch, everyone, position);
        file_in(batch, tenant, position);
        if (batch->indexes == &event_indexes)
            file_by_destinations(batch, tenant, row_str(&rows), position);
        else
            file_by_destination(batch, tenant, row_str(&rows), position);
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
static void edit_stream(Db *db, StreamEdit edit, Part *part)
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

static void apply(Db *db, StreamEdit edit, Batch *batch)
{
    static const Block no_block;
    Micros latest = latest_time(db, batch->indexes);
    /* In the table's order, so that each of its pages is visited once. */
    qsort(batch->parts, batch->count, sizeof *batch->parts, by_stream);
    for (size_t i = 0; i < batch->count; i++) {
        Part *part = batch->parts[i];
        if (part->needs_sorting)
            qsort(part->positions, part->count, sizeof *part->positions, by_position);
        bool is_all_new = edit == STREAMS_ADD && part->count && part->positions[0]->time > latest;
        if (is_all_new && (part->count >= ENOUGH_POSITIONS || batch->count > CROWD_OF_STREAMS))
            add(db, &part->stream, &no_block, part->positions, part->count);
        else
            edit_stream(db, edit, part);
    }
}

static void edit_log(Db *db, StreamEdit edit, const StreamIndexes *indexes, const char *table,
                     const char *destinations)
{
    Batch batch = {.indexes = indexes};
    Sql sql = {.arena = &batch.arena};
    sql_add(&sql, "SELECT time, id, seq, tenant_id, %s FROM %s", destinations, table);
    collect(&batch, db_query_built(db, &sql));
    apply(db, edit, &batch);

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
