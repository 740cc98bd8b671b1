#include "store/rollups/upkeep.h"

#include "store/rollups/revision.h"

#define BATCH_SEQS 65536
#define BATCHES_PER_TURN 32 /* Of each shard, to have its queue moved. */
/* Waiting in a queue saves writes only to the minute in progress. Past ones, as of an import, would
 * just slow the queries, so a batch that has this many in a shard moves them at once. */
#define MANY_PAST_MINUTES 64
#define PAST_AFTER SECONDS(120)
#define EXPIRED_AT_ONCE 2048

/* Counting. */

typedef struct {
    Revision revision;
    Workbook for_queues;
    int past_minutes[SHARD_COUNT];
} Batch;

static void count_sample(void *context, const Sample *sample)
{
    Batch *batch = context;
    Workbook *server = &batch->revision.book, *tenants = &batch->for_queues;
    Cell cell = revision_cell_of(&batch->revision, sample);
    /* Imported history would fill many seconds, all of them expired. */
    bool has_seconds = sample->time >= batch->revision.progress.kept_from[WIDTH_SECOND];
    Slot finest =
        slot_of(SCOPE_SERVER, has_seconds ? WIDTH_SECOND : WIDTH_MINUTE, sample->time, (Str){0});
    Slot minute = slot_of(SCOPE_TENANT, WIDTH_MINUTE, sample->time, sample->facets.tenant_id);
    workbook_add(server, workbook_sheet(server, finest), &cell, 1);
    workbook_add(tenants, workbook_sheet(tenants, minute), &cell, 1);
}

static void add_to_queues(Batch *batch)
{
    Buf entries[SHARD_COUNT] = {0};
    Micros past = clock_wall() - PAST_AFTER;
    LIST_EACH(sheet, &batch->for_queues.sheets, Sheet, link) {
        Slot slot = sheet->slot;
        Str cells = workbook_pack(&batch->for_queues, sheet);
        queue_entry_pack(&entries[slot.shard], (QueueEntry){slot.tenant_id, slot.start, cells});
        batch->past_minutes[slot.shard] += slot.start < past;
    }
    for (int shard = 0; shard < SHARD_COUNT; shard++) {
        Rollup queue = {slot_of_queue(shard), buf_str(&entries[shard])};
        queue.slot.part = batch->revision.progress.batches;
        if (queue.cells.len)
            revision_put(&batch->revision, queue);
        buf_free(&entries[shard]);
    }
}

static void count_rows(Batch *batch, Seq last)
{
    RollupProgress *progress = &batch->revision.progress;
    for (MetricSet set = METRICS_OF_EVENTS; set <= METRICS_OF_ATTEMPTS; set++) {
        LogSelection rows = {set, ALL_TIME, .after = progress->watermark, .last = last};
        read_log_by_seq(batch->revision.reading, rows, count_sample, batch);
    }
    progress->watermark = last;
    progress->batches++;
    workbook_widen(&batch->revision.book);
    add_to_queues(batch);
    workbook_free(&batch->for_queues);
}

static bool move_queue(Store *store, int shard, Error *err)
{
    for (QueueState state = QUEUE_HAS_MORE; state == QUEUE_HAS_MORE;) {
        Revision revision;
        if (!revision_begin(&revision, store, err))
            return false;
        state = revision_move_queue(&revision, shard);
        if (!revision_end(&revision, err))
            return false;
    }
    return true;
}

bool upkeep_count(Store *store, Seq settled, Seq *watermark, Error *err)
{
    Batch batch = {0};
    const RollupProgress *progress = &batch.revision.progress;
    if (!revision_begin(&batch.revision, store, err))
        return false;
    bool has_rows = progress->watermark < settled; /* Another node may have been quicker. */
    if (has_rows)
        count_rows(&batch, MIN(settled, progress->watermark + BATCH_SEQS));
    if (!revision_end(&batch.revision, err))
        return false;
    *watermark = progress->watermark;

    for (int shard = 0; has_rows && shard < SHARD_COUNT; shard++) {
        bool has_turn = shard % BATCHES_PER_TURN == progress->batches % BATCHES_PER_TURN;
        if ((has_turn || batch.past_minutes[shard] >= MANY_PAST_MINUTES) &&
            !move_queue(store, shard, err))
            return false;
    }
    return true;
}

/* Expiry. */

static size_t drop_expired(Revision *revision, Scope scope, Width width, size_t limit)
{
    size_t count = 0;
    Rows rows = db_query(revision->reading.db,
                         "SELECT " SLOT_COLUMNS " FROM rollups"
                         " WHERE scope = $1 AND width = $2 AND start < $3 ORDER BY start LIMIT $4",
                         ARGS(SQL_INT(scope), SQL_INT(width),
                              SQL_INT(revision->progress.kept_from[width]), SQL_INT(limit)));
    for (; rows_next(&rows); count++)
        revision_drop(revision, read_slot(&rows));
    return count;
}

bool upkeep_expire(Store *store, Micros log_from, bool *has_more, Error *err)
{
    Revision revision;
    if (!revision_begin(&revision, store, err))
        return false;
    rollup_progress_expire(&revision.progress, clock_wall(), log_from);
    /* An erasure finds a roll-up by way of the server's and the wider ones, so those go later. */
    size_t room = EXPIRED_AT_ONCE;
    for (Width width = 0; width < WIDTH_COUNT; width++) {
        room -= drop_expired(&revision, SCOPE_TENANT, width, room);
        room -= drop_expired(&revision, SCOPE_SERVER, width, room);
    }
    if (!revision_end(&revision, err))
        return false;
    *has_more = room == 0;
    return true;
}
