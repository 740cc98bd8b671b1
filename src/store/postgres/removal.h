/* removal.h: removing history from PostgreSQL, which any number of nodes may do at once.
 *
 * Its files do not shrink, so they say nothing of how much is live. The one row of `history_size`
 * keeps a running estimate instead, and its lock has removals take turns. */
#pragma once

#include "store/sql/removal.h"

#define POSTGRES_NOW "(extract(epoch FROM clock_timestamp()) * 1e6)::bigint"

extern const RemovalOps postgres_removal;
