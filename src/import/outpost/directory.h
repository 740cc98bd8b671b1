/* directory.h: one walk through the tenants in Outpost's Redis, with their destinations.
 * Threads: one at a time; every call blocks. It keeps the id of each tenant that it has met. */
#pragma once

#include "import/outpost/hashes.h"
#include "import/outpost/source.h"

typedef struct Directory Directory;

typedef struct {
    OutpostTenant *items;
    size_t count;
} OutpostTenants;

MUST_USE bool directory_open(const OutpostSource *source, Directory **out, Error *err);
void directory_close(Directory *directory); /* NULL is fine. */

/* Gives some that it has not given before, deleted ones among them; none only at the end. */
MUST_USE bool directory_next(Directory *directory, Arena *arena, OutpostTenants *tenants,
                             Error *err);
bool directory_has_met(const Directory *directory, Str id);
/* Gives one for each id, whether or not it exists. */
MUST_USE bool directory_find(Directory *directory, StrList ids, Arena *arena,
                             OutpostTenants *tenants, Error *err);

/* Fails unless the source has a tenant, and its secret is the one that they were saved with. */
MUST_USE bool directory_check(const OutpostSource *source, Error *err);
