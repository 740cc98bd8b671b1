/* writer.h: commits batches on the one connection that writes the store's main file.
 * Threads: its Committer's only. */
#pragma once

#include "store/committer.h"
#include "store/sqlite/indexer.h"

typedef struct Writer Writer;

/* A CHANGE_PRIVATE. The function may run more than once. */
typedef struct {
    Change change;
    void (*write)(Db *db, void *arg);
    void *arg;
} WriteJob;

/* Borrows the connection and the indexer. Free it even if this fails. */
MUST_USE bool writer_open(Db *db, Indexer *indexer, const char *index_path, Writer **out,
                          Error *err);
void writer_free(Writer *writer); /* NULL is fine. */

/* The Claims in its batches must have been read already. */
CommitterOptions writer_as_committer(Writer *writer);
void writer_add_notice(Writer *writer, const Event *notice); /* From within a WriteJob. */
Seq writer_draw_seq(Writer *writer);                         /* Likewise. It must be used. */
/* On any other thread: has the log emptied between two batches. It fails if that is being read. */
MUST_USE bool writer_empty_log(Writer *writer, Committer *committer, Error *err);
