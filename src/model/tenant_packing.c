/* Copies a tenant into one allocation of just its size. The same walk runs twice: first to measure,
 * then to copy. */
#include "model/tenant.h"

#include <stdalign.h>

typedef struct {
    char *block; /* Zeroed, which ends each text. NULL while measuring. */
    size_t size;
} Packer;

/* Gives the copy, or while measuring the original. */
static void *pack_bytes(Packer *packer, const void *bytes, size_t size, size_t alignment)
{
    if (!bytes)
        return NULL;
    size_t offset = roundup(packer->size, alignment);
    packer->size = offset + size;
    return packer->block ? memcpy(packer->block + offset, bytes, size) : (void *)bytes;
}

#define PACK_ARRAY(packer, Type, items, count) \
    ((Type *)pack_bytes(packer, items, (count) * sizeof(Type), alignof(Type)))

static Str pack_str(Packer *packer, Str text)
{
    text.ptr = PACK_ARRAY(packer, char, text.ptr, text.len);
    packer->size++;
    return text;
}

static StrList pack_list(Packer *packer, StrList list)
{
    Str *items = PACK_ARRAY(packer, Str, list.items, list.count);
    for (size_t i = 0; i < list.count; i++)
        items[i] = pack_str(packer, items[i]);
    return (StrList){items, list.count};
}

static StrMap pack_map(Packer *packer, StrMap map)
{
    StrPair *pairs = PACK_ARRAY(packer, StrPair, map.pairs, map.count);
    for (size_t i = 0; i < map.count; i++) {
        pairs[i].key = pack_str(packer, pairs[i].key);
        pairs[i].value = pack_str(packer, pairs[i].value);
    }
    return (StrMap){pairs, map.count};
}

/* yyjson lays values out flat, and only their text lies elsewhere. */
static Json *pack_json(Packer *packer, Json *root)
{
    size_t count = root ? (size_t)(unsafe_yyjson_get_next(root) - root) : 0;
    Json *values = PACK_ARRAY(packer, Json, root, count);
    for (size_t i = 0; i < count; i++) {
        Json *value = &values[i];
        if (yyjson_is_str(value) || yyjson_is_raw(value))
            value->uni.str = pack_str(packer, (Str){value->uni.str, yyjson_get_len(value)}).ptr;
    }
    return values;
}

static void pack_policy(Packer *packer, DeliveryPolicy *policy)
{
    IntList *delays = &policy->retry_schedule;
    delays->items = PACK_ARRAY(packer, int64_t, delays->items, delays->count);
}

static const Controls *pack_controls(Packer *packer, const Controls *original)
{
    Controls *controls = PACK_ARRAY(packer, Controls, original, 1);
    if (controls) {
        pack_policy(packer, &controls->by_operator.policy);
        pack_policy(packer, &controls->by_tenant.policy);
    }
    return controls;
}

static void pack_destination(Packer *packer, Destination *destination)
{
    destination->id = pack_str(packer, destination->id);
    destination->type = pack_str(packer, destination->type);
    destination->topics = pack_list(packer, destination->topics);
    destination->filter = pack_json(packer, destination->filter);
    destination->config = pack_map(packer, destination->config);
    destination->credentials = pack_map(packer, destination->credentials);
    destination->delivery_metadata = pack_map(packer, destination->delivery_metadata);
    destination->metadata = pack_map(packer, destination->metadata);
    destination->controls = pack_controls(packer, destination->controls);
}

static Tenant *pack_tenant(Packer *packer, Tenant *draft)
{
    Tenant *tenant = PACK_ARRAY(packer, Tenant, draft, 1);
    tenant->destinations =
        PACK_ARRAY(packer, Destination, tenant->destinations, tenant->destination_count);
    tenant->id = pack_str(packer, tenant->id);
    tenant->metadata = pack_map(packer, tenant->metadata);
    tenant->controls = pack_controls(packer, tenant->controls);
    for (size_t i = 0; i < tenant->destination_count; i++) {
        tenant->destinations[i].tenant_id = tenant->id;
        pack_destination(packer, &tenant->destinations[i]);
    }
    return tenant;
}

Tenant *tenant_from_draft(Tenant *draft)
{
    Packer measuring = {0};
    pack_tenant(&measuring, draft);
    Tenant *tenant = pack_tenant(&(Packer){.block = NEW_ARRAY(char, measuring.size)}, draft);
    tenant->references = 1;
    tenant->size = measuring.size;
    return tenant;
}
