#include "store/catalog.h"

#include "base/log.h"
#include "base/map.h"
#include "base/pool.h"

#include <pthread.h>

#define LOADER_THREADS 2
#define MAX_READ_TOGETHER 128

typedef struct {
    MapNode node;
    Link by_use;
    Tenant *tenant;
} Entry;

/* Of one tenant. Once begun it may be overtaken by a change, and must then not be cached. */
typedef struct {
    MapNode node; /* By the id, which is its first load's. */
    Link in_line;
    Micros asked_at;
    List loads;
    bool has_begun;
    int64_t oldest_version, newest_version; /* Of those that the store was seen to have since. */
} Read;

struct Catalog {
    Store *store;
    Pool *loaders;
    size_t max_bytes;
    LogThrottle failure_log;
    _Atomic Micros unavailable_at;

    pthread_mutex_t lock;
    Map entries;
    List by_use; /* Least recently used first. */
    size_t bytes;
    Map reads;
    List line;  /* Of the reads that have not begun. */
    Op loading; /* With the loaders for as long as there is a line. */
};

static void read_next_in_line(Op *op);

Catalog *catalog_new(Store *store, size_t max_bytes)
{
    Catalog *catalog = NEW(Catalog);
    catalog->store = store;
    catalog->loaders = pool_new("catalog", LOADER_THREADS);
    catalog->loading.resume = read_next_in_line;
    catalog->max_bytes = max_bytes;
    pthread_mutex_init(&catalog->lock, NULL);
    return catalog;
}

static size_t size_of(const Tenant *tenant)
{
    return sizeof(Entry) + tenant->size;
}

static void remove_entry(Catalog *catalog, Entry *entry)
{
    map_remove(&catalog->entries, &entry->node);
    list_remove(&catalog->by_use, &entry->by_use);
    catalog->bytes -= size_of(entry->tenant);
    tenant_release(entry->tenant);
    free(entry);
}

static void shrink_to(Catalog *catalog, size_t bytes)
{
    while (catalog->bytes > bytes)
        remove_entry(catalog, LIST_ITEM(catalog->by_use.first, Entry, by_use));
}

void catalog_free(Catalog *catalog)
{
    if (!catalog)
        return;
    pool_free(catalog->loaders);
    shrink_to(catalog, 0);
    map_free(&catalog->entries, NULL);
    map_free(&catalog->reads, NULL);
    pthread_mutex_destroy(&catalog->lock);
    free(catalog);
}

Tenant *catalog_peek(Catalog *catalog, Str id)
{
    pthread_mutex_lock(&catalog->lock);
    Entry *entry = MAP_FIND(&catalog->entries, id, Entry, node);
    Tenant *tenant = entry ? tenant_retain(entry->tenant) : NULL;
    if (entry)
        list_move_to_end(&catalog->by_use, &entry->by_use);
    pthread_mutex_unlock(&catalog->lock);
    return tenant;
}

static void add_entry(Catalog *catalog, Tenant *tenant)
{
    shrink_to(catalog, catalog->max_bytes - MIN(size_of(tenant), catalog->max_bytes));
    Entry *entry = NEW(Entry);
    entry->tenant = tenant_retain(tenant);
    map_insert(&catalog->entries, &entry->node, tenant->id);
    list_push(&catalog->by_use, &entry->by_use);
    catalog->bytes += size_of(tenant);
}

static void note_failure(Catalog *catalog, Str id, const Error *err)
{
    if (err->kind == ERR_UNAVAILABLE)
        catalog->unavailable_at = clock_monotonic();
    if (log_throttle_allows(&catalog->failure_log, 1))
        log_error("cannot load a tenant", LOG_STR("tenant_id", id),
                  LOG_TEXT("error", err->message));
}

/* Takes over the tenant, which is NULL after a failure. */
static void finish_read(Catalog *catalog, Read *read, Tenant *tenant)
{
    pthread_mutex_lock(&catalog->lock);
    map_remove(&catalog->reads, &read->node);
    if (tenant && read->oldest_version >= tenant->version &&
        read->newest_version <= tenant->version && !map_find(&catalog->entries, tenant->id))
        add_entry(catalog, tenant);
    pthread_mutex_unlock(&catalog->lock);

    for (CatalogLoad *load; (load = LIST_POP(&read->loads, CatalogLoad, link));) {
        load->tenant = tenant ? tenant_retain(tenant) : NULL;
        op_complete(load->done);
    }
    tenant_release(tenant);
    free(read);
}

/* The reads are in the order of their asking. */
static void read_together(Catalog *catalog, Read **reads, size_t count)
{
    /* One that was waiting while the store failed is not worth a timeout of its own. */
    for (; count && reads[0]->asked_at <= catalog->unavailable_at; count--)
        finish_read(catalog, *reads++, NULL);
    if (count == 0)
        return;

    Str ids[MAX_READ_TOGETHER];
    Tenant *tenants[MAX_READ_TOGETHER];
    Error err = {0};
    for (size_t i = 0; i < count; i++)
        ids[i] = reads[i]->node.key;
    bool ok = store_load_tenants(catalog->store, (StrList){ids, count}, tenants, &err);
    if (!ok && err.kind != ERR_UNAVAILABLE && count > 1) { /* Until a damaged one is alone. */
        read_together(catalog, reads, count / 2);
        read_together(catalog, reads + count / 2, count - count / 2);
        return;
    }
    if (!ok)
        note_failure(catalog, ids[0], &err);
    for (size_t i = 0; i < count; i++)
        if (!ok || tenants[i])
            finish_read(catalog, reads[i], tenants[i]);
    for (size_t i = 0; ok && i < count; i++)
        if (!tenants[i]) /* A large one. */
            read_together(catalog, &reads[i], 1);
}

static void read_next_in_line(Op *op)
{
    Catalog *catalog = CONTAINER_OF(op, Catalog, loading);
    Read *reads[MAX_READ_TOGETHER];
    pthread_mutex_lock(&catalog->lock);
    size_t count = MIN(catalog->line.count, MAX_READ_TOGETHER);
    for (size_t i = 0; i < count; i++) {
        reads[i] = LIST_POP(&catalog->line, Read, in_line);
        reads[i]->has_begun = true;
    }
    bool has_more = catalog->line.count > 0;
    pthread_mutex_unlock(&catalog->lock);

    if (has_more)
        pool_submit(catalog->loaders, op);
    read_together(catalog, reads, count);
}

/* Not one that has heard of any version: it may be about to give a tenant that is known to be old.
 */
static Read *read_to_join(const Catalog *catalog, Str id)
{
    for (MapNode *node = map_find(&catalog->reads, id); node; node = map_find_next(node)) {
        Read *read = CONTAINER_OF(node, Read, node);
        if (read->oldest_version > read->newest_version)
            return read;
    }
    return NULL;
}

static Read *line_up(Catalog *catalog, Str id)
{
    Read *read = NEW(Read);
    *read = (Read){
        .asked_at = clock_monotonic(), .oldest_version = INT64_MAX, .newest_version = INT64_MIN};
    map_insert(&catalog->reads, &read->node, id);
    list_push(&catalog->line, &read->in_line);
    return read;
}

void catalog_load(Catalog *catalog, Str id, CatalogLoad *load, Op *done)
{
    *load = (CatalogLoad){.done = done};
    pthread_mutex_lock(&catalog->lock);
    Read *read = read_to_join(catalog, id);
    bool starts_line = !read && catalog->line.count == 0;
    if (!read)
        read = line_up(catalog, id);
    list_push(&read->loads, &load->link);
    pthread_mutex_unlock(&catalog->lock);
    if (starts_line)
        pool_submit(catalog->loaders, &catalog->loading);
}

bool catalog_get(Catalog *catalog, Str id, CatalogLoad *load, Op *done)
{
    Tenant *cached = load->tenant = catalog_peek(catalog, id);
    if (!cached)
        catalog_load(catalog, id, load, done);
    return cached != NULL;
}

static void forget_unless_at(Catalog *catalog, Str id, int64_t version)
{
    pthread_mutex_lock(&catalog->lock);
    Entry *entry = MAP_FIND(&catalog->entries, id, Entry, node);
    if (entry && entry->tenant->version != version)
        remove_entry(catalog, entry);
    for (MapNode *node = map_find(&catalog->reads, id); node; node = map_find_next(node)) {
        Read *read = CONTAINER_OF(node, Read, node);
        if (read->has_begun) {
            read->oldest_version = MIN(read->oldest_version, version);
            read->newest_version = MAX(read->newest_version, version);
        }
    }
    pthread_mutex_unlock(&catalog->lock);
}

void catalog_forget(Catalog *catalog, Str id)
{
    forget_unless_at(catalog, id, VERSION_UNCHECKED);
}

void catalog_check(Catalog *catalog, const Change *change)
{
    if (change->tenant_version != VERSION_UNCHECKED)
        forget_unless_at(catalog, change_tenant_id(change), change->tenant_version);
}
