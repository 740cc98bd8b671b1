/* taken_ids.h: which event ids each tenant has used, and when. An hour of them does not fit in
 * memory, so this is the index file plus a table of the ids that it has yet to take in.
 * Threads: the writer's only. */
#pragma once

#include "store/sqlite/sqlite_db.h"

typedef struct TakenIds TakenIds;

/* The indexes must have caught up. */
MUST_USE bool taken_ids_open(const char *index_path, TakenIds **out, Error *err);
void taken_ids_close(TakenIds *ids); /* NULL is fine. */

/* Around each batch of the writer. A failure means that the answers given were not to be trusted.
 */
void taken_ids_begin(TakenIds *ids, Seq watermark);
MUST_USE bool taken_ids_end(TakenIds *ids, Error *err);
void taken_ids_roll_back(TakenIds *ids, Seq last_committed);
void taken_ids_rest(TakenIds *ids, Seq watermark); /* Between batches: frees what it can. */

bool taken_ids_has(TakenIds *ids, const Event *event, Micros since);
void taken_ids_add(TakenIds *ids, const Event *event); /* It must have its seq. */
