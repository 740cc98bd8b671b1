/* editing.h: puts a batch of events or attempts into their streams, or takes them out.
 * Threads: that of the connection, in whose transaction it runs. */
#pragma once

#include "store/sqlite/streams/blocks.h"

typedef enum { STREAMS_ADD, STREAMS_REMOVE } StreamEdit;

/* Takes the names of two tables that list the batch, with at least these columns:
 *
 *     events    time, id, seq, tenant_id, matched_ids
 *     attempts  time, id, seq, tenant_id, destination_id
 *
 * What is added must not be there yet. What is removed need not be. */
void streams_edit(Db *db, StreamEdit edit, const char *events, const char *attempts);
