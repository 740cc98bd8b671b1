/* rollups.h: keeps sums of the log, from which metrics are read; see rollups/layout.h.
 *
 * They are filled behind the log, in batches, up to a watermark. Queries read the rows above it as
 * well, so a few are left there, and a quiet server never wakes for them. Any node may do a batch.
 * Threads: any; every call blocks. */
#pragma once

#include "store/store.h"

typedef struct Rollups Rollups;

Rollups *rollups_start(Store *store);
void rollups_stop(Rollups *rollups); /* Before the store is closed. NULL is fine. */

/* Before finished events from `first` to `last` are removed for their age: has them and their
 * attempts counted, and lets the roll-ups of that time begin to expire. */
MUST_USE bool rollups_take_over(Store *store, Seq first, Seq last, Error *err);

/* After an erasure: takes out whatever the log no longer has of that tenant, a day at a time.
 * Begin with *from as TIME_NONE, and repeat until it is TIME_NEVER. */
MUST_USE bool rollups_forget(Store *store, Str tenant_id, Micros *from, Error *err);
