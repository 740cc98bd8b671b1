/* upkeep.h: the steps by which roll-ups follow the log. Threads: any; every call blocks. */
#pragma once

#include "store/store.h"

/* Counts the next batch of rows up to `settled`, and gives the new watermark. */
MUST_USE bool upkeep_count(Store *store, Seq settled, Seq *watermark, Error *err);
/* Lets old roll-ups expire, and deletes some of those that have. */
MUST_USE bool upkeep_expire(Store *store, Micros log_from, bool *has_more, Error *err);
