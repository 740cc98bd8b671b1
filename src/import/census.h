/* census.h: which tenants and destinations a store has, in memory. A zeroed Census is empty. */
#pragma once

#include "base/map.h"
#include "store/bulk.h"

typedef struct {
    Arena arena;
    Map entries;
    StrList tenant_ids;
} Census;

MUST_USE bool census_load(Census *census, Bulk *bulk, Error *err); /* Afresh. */
void census_free(Census *census);

bool census_has_tenant(const Census *census, Str id);

typedef struct {
    bool exists;
    LaneId lane; /* If it does not: one that no destination can have, and always the same. */
    Str type;
} Placing;

Placing census_find(const Census *census, Arena *scratch, Str tenant_id, Str destination_id);
