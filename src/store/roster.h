/* roster.h: the nodes that share a store, as each last described itself. A node renews its entry in
 * the transaction of store_adopt(), so one that is idle costs the store no more than its sweep.
 * Threads: any. With a store that is not shared, the roster is empty and these do nothing. */
#pragma once

#include "store/store.h"

typedef struct RosterMember {
    Str id;   /* New at each start. */
    Str name; /* The same at each start, so that it replaces what a crash left. */
    /* Gives a JSON object. It is called on any thread, and must not block. */
    Str (*describe)(void *context, Arena *arena);
    void *context;
} RosterMember;

typedef struct RosterEntry {
    Str id, name, description;
    Micros age; /* By the store's clock alone. */
} RosterEntry;

/* Blocks. The member is borrowed until roster_leave(). If it fails, the next sweep makes up. */
MUST_USE bool roster_join(Store *store, const RosterMember *member, Error *err);
void roster_leave(Store *store); /* The next sweep, which is the last, removes its entry. */

/* Blocks. They are sorted by name. */
MUST_USE bool roster_list(Store *store, Arena *arena, RosterEntry **entries, size_t *count,
                          Error *err);
