/* editing.h: puts a batch of events or attempts into their streams, or takes them out.
 * Threads: that of the connection, in whose transaction it runs. */
#pragma once

#include "store/sqlite/streams/batch.h"

typedef enum { STREAMS_ADD, STREAMS_REMOVE } StreamEdit;

/* What is added must not be there yet. What is removed need not be. The batch can then only be
 * freed. */
void streams_apply(Db *db, StreamEdit edit, StreamBatch *batch);

/* The same, for the rows of two tables, which have the columns that batch.h names. */
void streams_edit(Db *db, StreamEdit edit, const char *events, const char *attempts);
