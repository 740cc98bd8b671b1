#include "store/sqlite/writer.h"

#include "store/sqlite/checkpointer.h"
#include "store/sqlite/deliveries.h"
#include "store/sqlite/taken_ids.h"

struct Writer {
    Db *db;
    Ledger *ledger;
    Indexer *indexer;
    Checkpointer *checkpointer;
    TakenIds *taken_ids;
    Seq last_seq;
    atomic_bool must_empty_log;
};

static void apply_accept(Writer *writer, Accept *accept)
{
    Event *event = accept->event;
    accept->duplicate = accept->unique_since != TIME_NEVER &&
                        taken_ids_has(writer->taken_ids, event, accept->unique_since);
    if (accept->duplicate)
        return;
    event->seq = ++writer->last_seq;
    deliveries_accept(writer->ledger, accept);
    if (accept->count)
        taken_ids_add(writer->taken_ids, event);
}

Seq writer_draw_seq(Writer *writer)
{
    return ++writer->last_seq;
}

void writer_add_notice(Writer *writer, const Event *notice)
{
    Event event = *notice;
    event.seq = ++writer->last_seq;
    deliveries_accept(
        writer->ledger,
        &(Accept){.event = &event, .placements = &(Placement){.lane = OPERATOR_LANE}, .count = 1});
    ledger_flush(writer->ledger); /* The text may be a job's, which frees it at once. */
}

static void apply_settle(Writer *writer, Settle *settle)
{
    if (deliveries_settle(writer->ledger, settle, writer->last_seq + 1) && settle->attempt)
        writer->last_seq++;
    for (size_t i = 0; i < settle->notice_count; i++)
        writer_add_notice(writer, &settle->notices[i]);
}

static void apply(Writer *writer, Change *change)
{
    switch (change->kind) {
    case CHANGE_ACCEPT:
        apply_accept(writer, CONTAINER_OF(change, Accept, change));
        break;
    case CHANGE_SETTLE:
        apply_settle(writer, CONTAINER_OF(change, Settle, change));
        break;
    case CHANGE_CLAIM:
        deliveries_hold_claim(writer->ledger, CONTAINER_OF(change, Claim, change));
        break;
    case CHANGE_PRIVATE: {
        WriteJob *job = CONTAINER_OF(change, WriteJob, change);
        ledger_flush(writer->ledger);
        job->write(writer->db, job->arg);
        ledger_forget_lanes(writer->ledger);
        break;
    }
    }
}

static bool commit(void *arg, const List *batch, Error *err)
{
    Writer *writer = arg;
    if (!indexer_wait_for_room(writer->indexer, err))
        return false;

    Seq last_committed = writer->last_seq;
    unsigned failed_checkpoints = checkpointer_failures(writer->checkpointer);
    db_begin(writer->db, TIME_NEVER);
    if (batch->count == 0) /* Large, so that a nearly full disk does not pass for a good one. */
        sqlite_run_script(writer->db,
                          "DELETE FROM probe; INSERT INTO probe VALUES (randomblob(262144))");
    taken_ids_begin(writer->taken_ids, indexer_watermark(writer->indexer));
    LIST_EACH(change, batch, Change, link)
        apply(writer, change);
    ledger_flush(writer->ledger);
    if (!taken_ids_end(writer->taken_ids, err))
        db_fail(writer->db, err);
    if (checkpointer_failures(writer->checkpointer) != failed_checkpoints) {
        error_set(err, ERR_UNAVAILABLE, "the disk failed a flush");
        db_fail(writer->db, err);
    }

    if (!db_end(writer->db, err)) {
        sqlite3_db_release_memory(sqlite_handle(writer->db)); /* It may have read bad pages. */
        ledger_forget_lanes(writer->ledger);
        taken_ids_roll_back(writer->taken_ids, last_committed);
        writer->last_seq = last_committed;
        return false;
    }
    indexer_notify(writer->indexer, writer->last_seq);
    return true;
}

static Micros checkpoint(void *arg)
{
    Writer *writer = arg;
    if (writer->must_empty_log && checkpointer_empty_log(writer->checkpointer))
        writer->must_empty_log = false;
    else
        checkpointer_follow_batch(writer->checkpointer);
    return TIME_NEVER;
}

static void rest(void *arg)
{
    Writer *writer = arg;
    taken_ids_rest(writer->taken_ids, indexer_watermark(writer->indexer));
    sqlite3_db_release_memory(sqlite_handle(writer->db));
}

static void write_nothing(Db *db, void *arg)
{
    (void)db, (void)arg;
}

bool writer_empty_log(Writer *writer, Committer *committer, Error *err)
{
    enum { BATCHES = 4 }; /* Each try comes after one batch's answer, and before the next's. */
    WriteJob job = {{.kind = CHANGE_PRIVATE}, write_nothing, NULL};
    bool ok = true;
    writer->must_empty_log = true;
    for (int i = 0; ok && i < BATCHES && writer->must_empty_log; i++)
        ok = committer_run(committer, &job.change, err);
    bool was_emptied = !atomic_exchange(&writer->must_empty_log, false);
    return ok && (was_emptied || fail(err, ERR_UNAVAILABLE, "the store's log is being read"));
}

bool writer_open(Db *db, Indexer *indexer, const char *index_path, Writer **out, Error *err)
{
    Writer *writer = *out = NEW(Writer);
    *writer = (Writer){.db = db,
                       .ledger = ledger_new(db),
                       .indexer = indexer,
                       .last_seq = indexer_watermark(indexer)};
    return checkpointer_open(db, &writer->checkpointer, err) &&
           taken_ids_open(index_path, &writer->taken_ids, err);
}

void writer_free(Writer *writer)
{
    if (!writer)
        return;
    checkpointer_free(writer->checkpointer);
    taken_ids_close(writer->taken_ids);
    free(writer->ledger);
    free(writer);
}

CommitterOptions writer_as_committer(Writer *writer)
{
    return (CommitterOptions){commit, checkpoint, rest, writer};
}
