/* scrub.h: keeps stale copies of rows out of a database's file.
 *
 * secure_delete clears a row where it lies when it is deleted. But when SQLite rebuilds a page to
 * share rows with its neighbours, it leaves old bytes in the page's unused middle, where they
 * would outlast their row. Those are cleared here, as the page is written to the file. */
#pragma once

#include "store/sqlite/sqlite_db.h"

/* Call it while the store is being opened, on each connection that checkpoints the file. */
void scrub_install(Db *db);
