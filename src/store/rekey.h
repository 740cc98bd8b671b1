/* rekey.h: brings every destination under the current secret, so that the previous one can go.
 *
 * It works in small transactions, between any two of which both secrets together open everything.
 * So it may be killed and run again, and nodes that have both may be at work meanwhile. */
#pragma once

#include "store/store.h"

/* Blocks. Adds how many destinations it has sealed afresh to *count. */
MUST_USE bool store_rekey(Store *store, size_t *count, Error *err);
