/* From v1.11 Outpost escapes ids in the names of keys, and a migration that was interrupted leaves
 * both spellings. So an id that has two is read under both. */
#include "import/outpost/directory.h"

#include "base/buf.h"
#include "base/map.h"
#include "redis/keyspace.h"

#define MOST_LOCKED 100 /* Destinations that fail to decrypt before the secret takes the blame. */

struct Directory {
    const OutpostSource *source;
    CipherKey key;
    Keyspace *keyspace;
    KeyScan scan;
    Arena arena;
    Map met;
};

bool directory_open(const OutpostSource *source, Directory **out, Error *err)
{
    Keyspace *keyspace;
    if (!keyspace_open(source->redis, &keyspace, err))
        return false;
    *out = NEW(Directory);
    **out = (Directory){.source = source,
                        .key = outpost_cipher_key(source->encryption_secret),
                        .keyspace = keyspace};
    return true;
}

void directory_close(Directory *directory)
{
    if (!directory)
        return;
    keyspace_close(directory->keyspace);
    map_free(&directory->met, NULL);
    arena_release(&directory->arena);
    free(directory);
}

bool directory_has_met(const Directory *directory, Str id)
{
    return map_find(&directory->met, id);
}

/* Commands that are gathered, sent together, and then answered in the same order. */
typedef struct {
    Directory *directory;
    Arena *arena;
    StrList *commands;
    size_t count;
    RedisReply replies;
    size_t taken;
} Round;

static void ask(Round *round, StrList command)
{
    Str *words = ARENA_ARRAY(round->arena, Str, command.count);
    memcpy(words, command.items, command.count * sizeof *words);
    ARENA_APPEND(round->arena, round->commands, round->count, ((StrList){words, command.count}));
}

static void ask_for_hash(Round *round, Str tenant, Str suffix)
{
    Str name = ARENA_CONCAT(round->arena, STR("tenant:{"), tenant, STR("}:"), suffix);
    ask(round,
        REDIS_WORDS(STR("HGETALL"), outpost_key(round->directory->source, round->arena, name)));
}

static bool send_round(Round *round, Error *err)
{
    return !round->count || keyspace_read_all(round->directory->keyspace, round->commands,
                                              round->count, round->arena, &round->replies, err);
}

static RedisReply take(Round *round)
{
    return redis_item(round->replies, round->taken++);
}

static StrList spellings_of(Arena *arena, Str id)
{
    Buf escaped = {0};
    for (size_t i = 0; i < id.len; i++) {
        if (id.ptr[i] && strchr("%:{}", id.ptr[i]))
            buf_printf(&escaped, "%%%02X", id.ptr[i]);
        else
            buf_add_char(&escaped, id.ptr[i]);
    }
    Str *both = ARENA_ARRAY(arena, Str, 2);
    both[0] = id;
    both[1] = buf_finish(&escaped, arena);
    return (StrList){both, both[1].len == id.len ? 1 : 2};
}

/* A tenant whose destinations have yet to be read. */
typedef struct {
    StrList spellings; /* Less any that is another tenant's id. */
    StrMap summaries;  /* By destination id. */
} Listing;

static OutpostTenant take_tenant(Round *round, Str id, Listing *listing)
{
    Arena *arena = round->arena;
    StrList spellings = spellings_of(arena, id);
    RedisReply chosen = {0};
    StrPair *summaries = NULL;
    size_t count = 0;
    for (size_t i = 0; i < spellings.count; i++) {
        RedisReply hash = take(round), list = take(round);
        if (hash.count && !str_eq(hash_field(hash, "id"), id))
            continue;
        chosen = hash_choose(chosen, hash, id);
        ARENA_APPEND(arena, listing->spellings.items, listing->spellings.count, spellings.items[i]);
        for (size_t j = 0; j + 1 < list.count; j += 2)
            ARENA_APPEND(arena, summaries, count,
                         ((StrPair){list.items[j].text, list.items[j + 1].text}));
    }
    OutpostTenant tenant = tenant_from_hash(arena, id, chosen);
    listing->summaries = strmap_from_pairs(summaries, tenant.exists ? count : 0);
    return tenant;
}

static void ask_for_destinations(Round *round, const Listing *listing)
{
    for (size_t i = 0; i < listing->summaries.count; i++) {
        StrList ids = spellings_of(round->arena, listing->summaries.pairs[i].key);
        for (size_t t = 0; t < listing->spellings.count; t++)
            for (size_t d = 0; d < ids.count; d++)
                ask_for_hash(round, listing->spellings.items[t],
                             ARENA_CONCAT(round->arena, STR("destination:"), ids.items[d]));
    }
}

static int by_age(const void *a, const void *b)
{
    const Destination *left = &((const OutpostDestination *)a)->destination;
    const Destination *right = &((const OutpostDestination *)b)->destination;
    int order = (left->created_at > right->created_at) - (left->created_at < right->created_at);
    return order ? order : str_cmp(left->id, right->id);
}

static void take_destinations(Round *round, const Listing *listing, OutpostTenant *tenant)
{
    tenant->destinations = ARENA_ARRAY(round->arena, OutpostDestination, listing->summaries.count);
    for (size_t i = 0; i < listing->summaries.count; i++) {
        StrPair summary = listing->summaries.pairs[i];
        size_t copies = listing->spellings.count * spellings_of(round->arena, summary.key).count;
        RedisReply hash = {0};
        while (copies--)
            hash = hash_choose(hash, take(round), summary.key);
        if (hash_is_live(hash))
            tenant->destinations[tenant->destination_count++] = destination_from_hash(
                round->arena, &round->directory->key, tenant->id, hash, summary.value);
    }
    qsort(tenant->destinations, tenant->destination_count, sizeof *tenant->destinations, by_age);
}

bool directory_find(Directory *directory, StrList ids, Arena *arena, OutpostTenants *tenants,
                    Error *err)
{
    Round first = {.directory = directory, .arena = arena}, second = first;
    for (size_t i = 0; i < ids.count; i++) {
        StrList spellings = spellings_of(arena, ids.items[i]);
        for (size_t j = 0; j < spellings.count; j++) {
            ask_for_hash(&first, spellings.items[j], STR("tenant"));
            ask_for_hash(&first, spellings.items[j], STR("destinations"));
        }
    }
    if (!send_round(&first, err))
        return false;

    *tenants = (OutpostTenants){ARENA_ARRAY(arena, OutpostTenant, ids.count), ids.count};
    Listing *listings = ARENA_ARRAY(arena, Listing, ids.count);
    for (size_t i = 0; i < ids.count; i++) {
        tenants->items[i] = take_tenant(&first, ids.items[i], &listings[i]);
        ask_for_destinations(&second, &listings[i]);
    }
    if (!send_round(&second, err))
        return false;
    for (size_t i = 0; i < ids.count; i++)
        take_destinations(&second, &listings[i], &tenants->items[i]);
    return true;
}

/* A key's name cannot be trusted to give the id, and a destination's can look like a tenant's. */
static bool meet_more(Directory *directory, Arena *arena, StrList *ids, Error *err)
{
    Str pattern = outpost_key(directory->source, arena, STR("tenant:{*}:tenant"));
    StrList keys;
    if (!keyspace_scan(directory->keyspace, &directory->scan, pattern, arena, &keys, err))
        return false;
    Round round = {.directory = directory, .arena = arena};
    for (size_t i = 0; i < keys.count; i++)
        ask(&round, REDIS_WORDS(STR("HMGET"), keys.items[i], STR("id"), STR("type")));
    if (!send_round(&round, err))
        return false;

    for (size_t i = 0; i < keys.count; i++) {
        RedisReply fields = take(&round);
        Str id = redis_item(fields, 0).text;
        if (!id.len || redis_item(fields, 1).text.ptr || directory_has_met(directory, id))
            continue;
        map_insert(&directory->met, ARENA_NEW(&directory->arena, MapNode),
                   arena_copy(&directory->arena, id));
        ARENA_APPEND(arena, ids->items, ids->count, id);
    }
    return true;
}

bool directory_next(Directory *directory, Arena *arena, OutpostTenants *tenants, Error *err)
{
    StrList ids = {0};
    while (!ids.count && !directory->scan.is_over)
        if (!meet_more(directory, arena, &ids, err))
            return false;
    return directory_find(directory, ids, arena, tenants, err);
}

typedef struct {
    size_t opened, locked;
} Trial;

static void try_secret(Trial *trial, OutpostTenants tenants)
{
    for (const OutpostTenant *tenant = tenants.items; tenants.count--; tenant++)
        for (size_t i = 0; i < tenant->destination_count; i++)
            ++*(tenant->destinations[i].is_locked ? &trial->locked : &trial->opened);
}

bool directory_check(const OutpostSource *source, Error *err)
{
    Directory *directory;
    if (!directory_open(source, &directory, err))
        return false;
    Trial trial = {0};
    bool ok = true;
    while (ok && !trial.opened && trial.locked < MOST_LOCKED && !directory->scan.is_over) {
        Arena arena = {0};
        OutpostTenants tenants;
        ok = directory_next(directory, &arena, &tenants, err);
        if (ok)
            try_secret(&trial, tenants);
        arena_release(&arena);
    }
    bool has_tenants = directory->met.count > 0;
    directory_close(directory);

    if (ok && !has_tenants)
        return fail(err, ERR_INVALID,
                    "the Redis at %.*s:%d has no Outpost tenants; check REDIS_DATABASE and "
                    "DEPLOYMENT_ID, and that Outpost's migrations have been applied",
                    STR_ARG(source->redis.host), source->redis.port);
    if (ok && trial.locked && !trial.opened)
        return fail(err, ERR_INVALID,
                    "AES_ENCRYPTION_SECRET is not the secret that Outpost's destinations were "
                    "saved with");
    return ok;
}
