/* `others` packs each position but the first: its time and seq, less those of the one before it,
 * and its id. */
#include "store/sqlite/streams/blocks.h"

#include "base/packing.h"
#include "store/sqlite/streams/packed_id.h"

const StreamIndexes event_indexes = {{
    [BY_TIME] = STR_INIT("events_by_time"),
    [BY_TENANT] = STR_INIT("events_by_tenant"),
    [BY_DESTINATION] = STR_INIT("events_by_destination"),
}};

const StreamIndexes attempt_indexes = {{
    [BY_TIME] = STR_INIT("attempts_by_time"),
    [BY_TENANT] = STR_INIT("attempts_by_tenant"),
    [BY_DESTINATION] = STR_INIT("attempts_by_destination"),
}};

#define BLOCK_KEY(stream, position)                                                           \
    SQL_STR((stream)->name), SQL_STR((stream)->destination_id), SQL_STR((stream)->tenant_id), \
        SQL_INT((position).time), SQL_STR((position).id), SQL_INT((position).seq)

void block_free(Block *block)
{
    buf_free(&block->ids);
    block->count = 0;
}

static void pack_others(Buf *out, const Position *positions, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        pack_int(out, positions[i].time - positions[i - 1].time);
        pack_int(out, positions[i].seq - positions[i - 1].seq);
        pack_id(out, positions[i].id);
    }
}

static void unpack_others(Str bytes, Block *block)
{
    Position *positions = block->positions;
    buf_reserve(&block->ids, bytes.len + block->count * PACKED_ID_SAVING);
    positions[0].id.ptr = block->ids.ptr;
    for (size_t i = 1; i < block->count; i++) {
        positions[i].time = positions[i - 1].time + unpack_int(&bytes);
        positions[i].seq = positions[i - 1].seq + unpack_int(&bytes);
        positions[i].id = unpack_id(&bytes, block->ids.ptr + block->ids.len);
        block->ids.len += positions[i].id.len;
    }
}

static void read_block(Rows *row, Block *block)
{
    Position *first = block->positions;
    block->row = row_int(row);
    first->time = row_int(row);
    first->id = row_str(row);
    first->seq = row_int(row);
    int64_t count = row_int(row);
    block->count = CLAMP(count, 1, BLOCK_CAPACITY);

    buf_add(&block->ids, first->id);
    unpack_others(row_str(row), block);
}

static void find(Db *db, const char *sql, const Stream *stream, Position position, Block *block)
{
    Buf old_ids = block->ids;
    block->ids = (Buf){0};
    block->count = 0;
    for (Rows rows = db_query(db, sql, ARGS(BLOCK_KEY(stream, position))); rows_next(&rows);)
        read_block(&rows, block);
    buf_free(&old_ids);
}

#define SELECT_NEAREST(comparison, direction)                       \
    "SELECT rowid, time, id, seq, count, others FROM stream_blocks" \
    " WHERE name = ? AND destination_id = ? AND tenant_id = ?"      \
    " AND (time, id, seq) " comparison " (?, ?, ?)"                 \
    " ORDER BY time " direction ", id " direction ", seq " direction " LIMIT 1"

void block_find_at_or_before(Db *db, const Stream *stream, Position position, Block *block)
{
    find(db, SELECT_NEAREST("<=", "DESC"), stream, position, block);
}

void block_find_after(Db *db, const Stream *stream, Position position, Block *block)
{
    find(db, SELECT_NEAREST(">", "ASC"), stream, position, block);
}

/* Of equal size, so that none is left nearly empty. */
static size_t first_block_size(size_t count)
{
    return howmany(count, howmany(count, BLOCK_CAPACITY));
}

void block_add(Db *db, const Stream *stream, const Position *positions, size_t count)
{
    Buf others = {0};
    for (size_t size; count; positions += size, count -= size, others.len = 0) {
        size = first_block_size(count);
        pack_others(&others, positions, size);
        db_run(db, "INSERT INTO stream_blocks VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
               ARGS(BLOCK_KEY(stream, *positions), SQL_INT(size), SQL_BLOB(buf_str(&others))));
    }
    buf_free(&others);
}

void block_replace(Db *db, const Stream *stream, const Block *old, const Position *positions,
                   size_t count)
{
    size_t size = 0;
    if (count && position_cmp(positions, old->positions) == 0) {
        Buf others = {0};
        size = first_block_size(count);
        pack_others(&others, positions, size);
        db_run(db, "UPDATE stream_blocks SET count = ?, others = ? WHERE rowid = ?",
               ARGS(SQL_INT(size), SQL_BLOB(buf_str(&others)), SQL_INT(old->row)));
        buf_free(&others);
    } else {
        db_run(db, "DELETE FROM stream_blocks WHERE rowid = ?", ARGS(SQL_INT(old->row)));
    }
    block_add(db, stream, positions + size, count - size);
}
