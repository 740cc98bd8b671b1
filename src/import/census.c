#include "import/census.h"

#define FIRST_ABSENT_LANE (-1000) /* Well below Postern's own. */
#define ABSENT_LANE_BITS 48

typedef struct {
    MapNode node;
    LaneId lane;
    Str type;
} Entry;

/* No tenant's id has a NUL, so the two kinds of key cannot meet. */
static Str key_of(Arena *arena, Str tenant_id, Str destination_id)
{
    return ARENA_CONCAT(arena, tenant_id, STR("\0"), destination_id);
}

static void add(void *context, const Destination *destination)
{
    Census *census = context;
    Arena *arena = &census->arena;
    if (!census_has_tenant(census, destination->tenant_id)) {
        Str id = arena_copy(arena, destination->tenant_id);
        map_insert(&census->entries, ARENA_NEW(arena, MapNode), id);
        ARENA_APPEND(arena, census->tenant_ids.items, census->tenant_ids.count, id);
    }
    if (!destination->lane)
        return;
    Entry *entry = ARENA_NEW(arena, Entry);
    entry->lane = destination->lane;
    entry->type = arena_copy(arena, destination->type);
    map_insert(&census->entries, &entry->node,
               key_of(arena, destination->tenant_id, destination->id));
}

bool census_load(Census *census, Bulk *bulk, Error *err)
{
    census_free(census);
    return bulk_visit_destinations(bulk, add, census, err);
}

void census_free(Census *census)
{
    map_free(&census->entries, NULL);
    arena_release(&census->arena);
    *census = (Census){0};
}

bool census_has_tenant(const Census *census, Str id)
{
    return map_find(&census->entries, id);
}

Placing census_find(const Census *census, Arena *scratch, Str tenant_id, Str destination_id)
{
    Str key = key_of(scratch, tenant_id, destination_id);
    const Entry *entry = MAP_FIND(&census->entries, key, Entry, node);
    if (entry)
        return (Placing){true, entry->lane, entry->type};
    return (Placing){.lane =
                         FIRST_ABSENT_LANE - (LaneId)(str_hash(key) >> (64 - ABSENT_LANE_BITS))};
}
