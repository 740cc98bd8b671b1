/* presence.h: this node's row in the table `nodes`, which holds the roster.
 * Threads: any. Those that take a Db run in the caller's transaction. */
#pragma once

#include "store/roster.h"
#include "store/sql/db.h"

typedef struct Presence Presence;

Presence *presence_new(void);
void presence_free(Presence *presence); /* NULL is fine. */

void presence_begin(Presence *presence, const RosterMember *member);
void presence_end(Presence *presence);
/* Writes the row, or after presence_end() removes it. Also forgets nodes that are long gone. */
void presence_renew(Presence *presence, Db *db);

size_t presence_list(Db *db, Arena *arena, RosterEntry **entries);
