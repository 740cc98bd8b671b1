/* event_loading.h: store_load_events(), on a reader's connection. Threads: any that may block. */
#pragma once

#include "store/store.h"

bool sqlite_load_events(Store *store, const Seq *seqs, size_t count, SharedEvent **out, Error *err);
