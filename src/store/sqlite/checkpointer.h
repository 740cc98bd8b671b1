/* checkpointer.h: copies the store's write-ahead log into its file. Most of that is done on a
 * thread of its own, while the writer goes on committing. But the log starts over only once all of
 * it has been copied, so the writer copies the last pages itself. Threads: the writer's only. */
#pragma once

#include "store/sqlite/sqlite_db.h"

typedef struct Checkpointer Checkpointer;

/* Borrows the writer's connection. Free it even if this fails. */
MUST_USE bool checkpointer_open(Db *writing, Checkpointer **out, Error *err);
void checkpointer_free(Checkpointer *self); /* NULL is fine. */

void checkpointer_follow_batch(Checkpointer *self);
/* What was read from the file while this count grew may be out of date. */
unsigned checkpointer_failures(const Checkpointer *self);
/* Copies the whole log and empties its file. False if it is being read, or the disk fails. */
bool checkpointer_empty_log(Checkpointer *self);
