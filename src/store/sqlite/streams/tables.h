/* tables.h: shows each index of streams to SQL as a table of its name, with a row for each
 * position:
 *
 *     destination_id, tenant_id, time, id, seq
 *
 * A query must say which stream it wants, with = or IN. It is spared the rest of that stream by
 * bounds on `time`, and a sort if it orders by time, id and seq, one way or the other. SQLite tells
 * a table only the time of a bound on all three. So a query that goes on from a position may also
 * set from_time, from_id and from_seq, with =, to start there and not among all rows of that time.
 */
#pragma once

#include "store/sqlite/sqlite_db.h"

/* For as long as the connection is open, on which the index file must be. */
void stream_tables_install(Db *db);
