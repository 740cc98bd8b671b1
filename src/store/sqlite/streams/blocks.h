/* blocks.h: how the indexes by time, by tenant and by destination are stored.
 *
 * A stream is what one index holds for one key: the positions of a tenant's events, say, in order.
 * It is cut into blocks of a row each, because a row costs SQLite about as much for fifty positions
 * as for one. A block is keyed by its first position, and ends before the next one starts.
 * Threads: that of the connection, in whose transaction each call runs. */
#pragma once

#include "store/sqlite/sqlite_db.h"

#define BLOCK_CAPACITY 64

/* With a rowid, new blocks lie together at the end of the file, whichever streams they are of. */
#define BLOCKS_LAYOUT                                                                            \
    "CREATE TABLE stream_blocks (name, destination_id, tenant_id, time, id, seq, count, others," \
    "  UNIQUE (name, destination_id, tenant_id, time, id, seq));"

typedef enum { BY_TIME, BY_TENANT, BY_DESTINATION, STREAM_KEY_COUNT } StreamKey;

/* One log's indexes. */
typedef struct {
    Str names[STREAM_KEY_COUNT];
} StreamIndexes;

extern const StreamIndexes event_indexes, attempt_indexes;

typedef struct {
    Str name;                      /* Of its index. */
    Str destination_id, tenant_id; /* Empty where the index is not by them. */
} Stream;

/* A zeroed Block is empty. */
typedef struct {
    int64_t row;
    Position positions[BLOCK_CAPACITY];
    size_t count;
    Buf ids; /* What the positions point into. */
} Block;

void block_free(Block *block);

/* Each replaces *block, with an empty one if there is none. `position` may point into it. */
void block_find_at_or_before(Db *db, const Stream *stream, Position position, Block *block);
void block_find_after(Db *db, const Stream *stream, Position position, Block *block);

/* Stores sorted positions, however many or few, in the place of a block or as new ones. */
void block_replace(Db *db, const Stream *stream, const Block *old, const Position *positions,
                   size_t count);
void block_add(Db *db, const Stream *stream, const Position *positions, size_t count);
