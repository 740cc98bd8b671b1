#include "store/rollups/revision.h"

#define TIMEOUT SECONDS(30)
#define LARGEST_OPEN_PART KIB(512)
#define QUEUE_BYTES_AT_ONCE MIB(8) /* In the workbook, before it is widened. */

bool revision_begin(Revision *revision, Store *store, Error *err)
{
    SqlStore *self = sql_store_of(store);
    *revision = (Revision){0};
    pthread_mutex_lock(&self->rollup_lock);
    if (!reading_begin(&revision->reading, store, TIMEOUT, err)) {
        pthread_mutex_unlock(&self->rollup_lock);
        return false;
    }
    if (self->rollups->lock)
        self->rollups->lock(revision->reading.db);
    revision->progress = revision->stored_progress = read_progress(revision->reading);
    return true;
}

Cell revision_cell_of(Revision *revision, const Sample *sample)
{
    revision->label.len = 0;
    label_pack(&revision->label, &sample->facets);
    return (Cell){buf_str(&revision->label), 1, sample->latencies};
}

void revision_put(Revision *revision, Rollup rollup)
{
    Arena *arena = &revision->book.arena;
    rollup.slot.tenant_id = arena_copy(arena, rollup.slot.tenant_id);
    rollup.cells = arena_copy(arena, rollup.cells);
    ARENA_APPEND(arena, revision->writes, revision->write_count, rollup);
}

void revision_drop(Revision *revision, Slot slot)
{
    if (slot.part == OPEN_PART)
        workbook_sheet(&revision->book, slot)->replaces_stored = true;
    else
        revision_put(revision, (Rollup){.slot = slot});
}

/* The queue. */

typedef struct {
    Revision *revision;
    QueueState state;
} Move;

static void move_part(void *context, Rollup queue)
{
    Move *move = context;
    Workbook *book = &move->revision->book;
    move->state = book->arena.size > QUEUE_BYTES_AT_ONCE ? QUEUE_HAS_MORE : QUEUE_IS_MOVED;
    if (move->state == QUEUE_HAS_MORE)
        return;
    for (QueueEntry entry; queue_entry_next(&queue.cells, &entry);) {
        Slot slot = slot_of(SCOPE_TENANT, WIDTH_MINUTE, entry.minute, entry.tenant_id);
        workbook_add_packed(book, workbook_sheet(book, slot), entry.cells, 1);
    }
    revision_drop(move->revision, queue.slot);
}

QueueState revision_move_queue(Revision *revision, int shard)
{
    Move move = {revision, QUEUE_WAS_EMPTY};
    Slot queue = slot_of_queue(shard);
    read_slots(revision->reading, &queue, 1, move_part, &move);
    workbook_widen(&revision->book);
    return move.state;
}

/* Storing. */

static bool has_expired(const Revision *revision, const Sheet *sheet)
{
    return sheet->slot.start < revision->progress.kept_from[sheet->slot.width];
}

static void add_stored(void *context, Rollup rollup)
{
    Workbook *book = context;
    workbook_add_packed(book, workbook_sheet(book, rollup.slot), rollup.cells, 1);
}

static void add_open_parts(Revision *revision)
{
    Workbook *book = &revision->book;
    Slot *slots = ARENA_ARRAY(&book->arena, Slot, book->sheets.count);
    size_t count = 0;
    LIST_EACH(sheet, &book->sheets, Sheet, link)
        if (!sheet->replaces_stored && !has_expired(revision, sheet))
            slots[count++] = sheet->slot;
    read_slots(revision->reading, slots, count, add_stored, book);
}

static void put_sheet(Revision *revision, const Sheet *sheet)
{
    Rollup rollup = {.slot = sheet->slot};
    if (!has_expired(revision, sheet))
        rollup.cells = workbook_pack(&revision->book, sheet);
    else if (!sheet->replaces_stored)
        return;
    if (rollup.cells.len > LARGEST_OPEN_PART) {
        revision_put(revision, (Rollup){.slot = rollup.slot});
        rollup.slot.part = ++revision->progress.parts;
    }
    revision_put(revision, rollup);
}

static void write_revision(Db *db, void *arg)
{
    const Revision *revision = arg;
    const RollupProgress *progress = &revision->progress;
    const Micros *from = progress->kept_from;
    revision->reading.store->rollups->save(db, revision->writes, revision->write_count);
    db_send(db,
            "UPDATE rollup_progress SET watermark = $1, batches = $2, parts = $3,"
            " seconds_from = $4, minutes_from = $5, hours_from = $6, days_from = $7",
            ARGS(SQL_INT(progress->watermark), SQL_INT(progress->batches), SQL_INT(progress->parts),
                 SQL_INT(from[WIDTH_SECOND]), SQL_INT(from[WIDTH_MINUTE]),
                 SQL_INT(from[WIDTH_HOUR]), SQL_INT(from[WIDTH_DAY])));
}

static bool store_revision(Revision *revision, Error *err)
{
    Store *store = &revision->reading.store->store;
    if (revision->write_count == 0 &&
        memcmp(&revision->progress, &revision->stored_progress, sizeof(RollupProgress)) == 0)
        return reading_end(&revision->reading, err);
    if (!store_is_shared(store)) /* Its one writer is spared all of the reading. */
        return reading_end(&revision->reading, err) &&
               sql_store_write(store, write_revision, revision, err);
    write_revision(revision->reading.db, revision);
    return reading_end(&revision->reading, err);
}

bool revision_end(Revision *revision, Error *err)
{
    add_open_parts(revision);
    LIST_EACH(sheet, &revision->book.sheets, Sheet, link)
        put_sheet(revision, sheet);
    bool ok = store_revision(revision, err);
    pthread_mutex_unlock(&revision->reading.store->rollup_lock);
    workbook_free(&revision->book);
    buf_free(&revision->label);
    return ok;
}
