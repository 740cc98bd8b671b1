#include "store/sqlite/checkpointer.h"

#include "base/log.h"
#include "base/pool.h"
#include "base/thread.h"
#include "store/sqlite/scrub.h"

#include <stdatomic.h>

#define PASS_PAGES 384 /* 3 MiB. A larger flush would hold up those of the commits. */
#define FULL_LOG_PAGES (5 * PASS_PAGES)
#define OVERGROWN_LOG_PAGES (16 * PASS_PAGES)
#define READER_GRACE_MS 5

/* One checkpoint. */
typedef struct {
    int copied_pages; /* Of the log, by this one and those before it. */
    bool was_blocked, has_failed;
} Pass;

struct Checkpointer {
    Db *writing, *copying;
    int log_pages; /* After the last commit. */
    int copied_pages, due_at;
    atomic_uint failures;

    Pool *thread;
    Op op;
    Waiter waiter;
    bool is_under_way;
    atomic_bool has_ended;
    Pass pass;
};

/* After a failed flush Linux drops the pages, and the next flush succeeds without them. SQLite has
 * no call for this, so its count of copied pages is cleared: see "WAL-mode File Format", 2.1. Then
 * they are read from the log again, too. */
static void copy_again_from_the_start(Db *db)
{
    enum { REGION_BYTES = 32768, BACKFILL_AT = 96 };
    sqlite3_file *file = sqlite_main_file(db);
    volatile void *header;
    if (file->pMethods->xShmMap(file, 0, REGION_BYTES, false, &header) == SQLITE_OK && header)
        ((volatile uint32_t *)header)[BACKFILL_AT / sizeof(uint32_t)] = 0;
}

static Pass run_pass(Checkpointer *self, Db *db, int mode)
{
    Pass pass;
    int result =
        sqlite3_wal_checkpoint_v2(sqlite_handle(db), "main", mode, NULL, &pass.copied_pages);
    pass.was_blocked = result == SQLITE_BUSY;
    /* SQLite leaves the flush to the checkpoint that ends the log, which publishers wait for. */
    sqlite3_file *file = sqlite_main_file(db);
    if (result == SQLITE_OK || pass.was_blocked)
        result = file->pMethods->xSync(file, SQLITE_SYNC_NORMAL);
    pass.has_failed = result != SQLITE_OK;
    if (pass.has_failed) {
        copy_again_from_the_start(db);
        self->failures++;
        log_error("cannot copy the store's log into its file",
                  LOG_TEXT("error", sqlite3_errstr(result)));
    }
    return pass;
}

static void note_pass(Checkpointer *self, Pass pass)
{
    self->copied_pages = pass.has_failed ? 0 : pass.copied_pages;
    if (pass.has_failed) /* Each try now copies all of the log, so they get rarer as it grows. */
        self->due_at = 2 * self->log_pages;
}

static void run_pass_aside(Op *op)
{
    Checkpointer *self = CONTAINER_OF(op, Checkpointer, op);
    thread_set_patient(true); /* The writer, which starts this thread, is not. */
    self->pass = run_pass(self, self->copying, SQLITE_CHECKPOINT_PASSIVE);
    self->has_ended = true;
    op_complete(&self->waiter.op);
}

/* Before SQLite 3.51.3, commits are lost if the log starts over just as a checkpoint on another
 * connection begins. It cannot while some of it is left to copy, so only then may one begin. */
static void begin_pass_aside(Checkpointer *self)
{
    if (self->copied_pages >= self->log_pages)
        return;
    self->due_at = self->log_pages + PASS_PAGES;
    self->is_under_way = true;
    self->has_ended = false;
    waiter_op(&self->waiter);
    pool_submit(self->thread, &self->op);
}

static void await_pass_aside(Checkpointer *self)
{
    if (!self->is_under_way)
        return;
    waiter_wait(&self->waiter);
    self->is_under_way = false;
    note_pass(self, self->pass);
}

void checkpointer_follow_batch(Checkpointer *self)
{
    if (!self->is_under_way) {
        if (self->log_pages >= self->due_at)
            begin_pass_aside(self);
        return;
    }
    bool is_overgrown = self->log_pages >= OVERGROWN_LOG_PAGES;
    if (!self->has_ended && !is_overgrown)
        return;
    await_pass_aside(self);
    if (self->pass.has_failed)
        return;
    /* The log starts over only at a moment with no reader, which may never come unasked. */
    if (is_overgrown)
        note_pass(self, run_pass(self, self->writing, SQLITE_CHECKPOINT_RESTART));
    else if (self->log_pages >= self->due_at)
        begin_pass_aside(self);
    else if (self->log_pages >= FULL_LOG_PAGES)
        note_pass(self, run_pass(self, self->writing, SQLITE_CHECKPOINT_PASSIVE));
}

unsigned checkpointer_failures(const Checkpointer *self)
{
    return self->failures;
}

static void start_over(Checkpointer *self)
{
    await_pass_aside(self); /* It has copied everything, so it is all but over. */
    self->log_pages = self->copied_pages = 0;
    self->due_at = PASS_PAGES;
}

bool checkpointer_empty_log(Checkpointer *self)
{
    await_pass_aside(self);
    Pass pass = run_pass(self, self->writing, SQLITE_CHECKPOINT_TRUNCATE);
    note_pass(self, pass);
    if (pass.has_failed || pass.was_blocked)
        return false;
    start_over(self);
    return true;
}

static int note_log_size(void *arg, sqlite3 *handle, const char *name, int pages)
{
    (void)handle, (void)name;
    Checkpointer *self = arg;
    if (pages <= self->log_pages)
        start_over(self);
    self->log_pages = pages;
    return SQLITE_OK;
}

bool checkpointer_open(Db *writing, Checkpointer **out, Error *err)
{
    Checkpointer *self = *out = NEW(Checkpointer);
    self->writing = writing;
    self->thread = pool_new("checkpointer", 1);
    self->op.resume = run_pass_aside;
    start_over(self);
    sqlite3_wal_hook(sqlite_handle(writing), note_log_size, self);
    sqlite3_busy_timeout(sqlite_handle(writing), READER_GRACE_MS);

    const char *path = sqlite3_db_filename(sqlite_handle(writing), "main");
    if (!sqlite_open(path, DB_WRITE, &self->copying, err))
        return false;
    scrub_install(self->copying);
    /* A connection finds the log only when it first reads. */
    return sqlite_configure(self->copying, "PRAGMA synchronous = FULL; PRAGMA user_version", err);
}

void checkpointer_free(Checkpointer *self)
{
    if (!self)
        return;
    await_pass_aside(self);
    pool_free(self->thread);
    db_close(self->copying);
    sqlite3_wal_hook(sqlite_handle(self->writing), NULL, NULL);
    free(self);
}
