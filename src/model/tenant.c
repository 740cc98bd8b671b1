#include "model/tenant.h"

#include "model/topics.h"

Tenant *tenant_new(Str id)
{
    return tenant_from_draft(&(Tenant){.id = id});
}

Tenant *tenant_retain(Tenant *tenant)
{
    tenant->references++;
    return tenant;
}

void tenant_release(Tenant *tenant)
{
    if (tenant && --tenant->references == 0)
        free(tenant);
}

const Destination *tenant_find_destination(const Tenant *tenant, Str id)
{
    for (size_t i = 0; i < tenant->destination_count; i++)
        if (str_eq(tenant->destinations[i].id, id))
            return &tenant->destinations[i];
    return NULL;
}

const Destination *tenant_find_lane(const Tenant *tenant, LaneId lane)
{
    for (size_t i = 0; i < tenant->destination_count; i++)
        if (tenant->destinations[i].lane == lane)
            return &tenant->destinations[i];
    return NULL;
}

static int by_text(const void *a, const void *b)
{
    return str_cmp(*(const Str *)a, *(const Str *)b);
}

StrList tenant_topics(Arena *arena, const Tenant *tenant)
{
    size_t total = 0;
    for (size_t i = 0; i < tenant->destination_count; i++) {
        if (topics_are_everything(tenant->destinations[i].topics))
            return tenant->destinations[i].topics;
        total += tenant->destinations[i].topics.count;
    }

    Str *topics = ARENA_ARRAY(arena, Str, total);
    size_t count = 0;
    for (size_t i = 0; i < tenant->destination_count; i++)
        for (size_t j = 0; j < tenant->destinations[i].topics.count; j++)
            topics[count++] = tenant->destinations[i].topics.items[j];
    qsort(topics, total, sizeof *topics, by_text);

    size_t distinct = 0;
    for (size_t i = 0; i < total; i++)
        if (distinct == 0 || !str_eq(topics[i], topics[distinct - 1]))
            topics[distinct++] = topics[i];
    return (StrList){topics, distinct};
}

Destination destination_copy_for_sending(Arena *arena, const Destination *destination)
{
    return (Destination){
        .lane = destination->lane,
        .version = destination->version,
        .id = arena_copy(arena, destination->id),
        .tenant_id = arena_copy(arena, destination->tenant_id),
        .type = arena_copy(arena, destination->type),
        .config = strmap_copy(arena, destination->config),
        .credentials = strmap_copy(arena, destination->credentials),
        .delivery_metadata = strmap_copy(arena, destination->delivery_metadata),
        .disabled_at = destination->disabled_at,
    };
}
