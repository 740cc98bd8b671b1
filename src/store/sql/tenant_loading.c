#include "store/sql/tenant_loading.h"

#include "base/json_writer.h"
#include "base/map.h"
#include "store/sql/keys.h"

#define LARGE_TENANT_BYTES KIB(64)

typedef struct {
    MapNode node;
    Tenant tenant;
    bool is_large;
} Draft;

typedef struct {
    Db *db;
    Arena arena;
    Map drafts;
} Loading;

/* Empty text gives NULL. So does damaged text, which also fails the transaction. */
static Json *row_json(Rows *rows, Arena *arena)
{
    Str text = row_str(rows);
    Json *value = NULL;
    Error err;
    if (text.len && !json_parse(arena, text, &value, &err)) {
        error_set(&err, ERR_INTERNAL, "the store holds damaged JSON");
        db_fail(rows->db, &err);
    }
    return value;
}

static void read_destination(Rows *row, const Keyring *keyring, Arena *arena, Destination *out)
{
    Arena scratch = {0};
    out->lane = row_int(row);
    out->version = row_int(row);
    out->id = row_copy(row, arena);
    out->type = row_copy(row, arena);
    out->created_at = row_int(row);
    out->updated_at = row_int(row);
    out->disabled_at = row_int(row);
    out->topics = json_to_strlist(arena, row_json(row, &scratch));
    out->filter = row_json(row, arena);
    out->metadata = json_to_strmap(arena, row_json(row, &scratch));
    out->controls = controls_from_json(arena, row_json(row, &scratch));
    out->enablings = row_int(row);
    out->parked_at = row_int(row);
    out->recovered_at = row_int(row);
    arena_release(&scratch);

    Error err;
    if (keyring_open(keyring, arena, row_str(row), out, &err))
        return;
    keys_active(row->db, keyring); /* If this node was left behind by a rekey, that is the cause. */
    db_fail(row->db, &err);
}

static void read_tenant(Rows *row, Arena *arena, Tenant *tenant)
{
    Arena scratch = {0};
    tenant->version = row_int(row);
    tenant->epoch = row_int(row);
    tenant->created_at = row_int(row);
    tenant->updated_at = row_int(row);
    tenant->metadata = json_to_strmap(arena, row_json(row, &scratch));
    tenant->controls = controls_from_json(arena, row_json(row, &scratch));
    arena_release(&scratch);
}

static Rows query_listed(Loading *loading, const char *sql, SqlValue first, StrList ids)
{
    return db_query(loading->db, sql,
                    ARGS(first, SQL_STR(json_from_strlist(&loading->arena, ids))));
}

/* Gives the ids of those whose destinations are to be read. */
static StrList read_tenants(Loading *loading, const char *sql, StrList ids)
{
    StrList found = {0};
    for (Rows rows = query_listed(loading, sql, SQL_BOOL(ids.count > 1), ids); rows_next(&rows);) {
        bool is_large = row_int(&rows) > (int64_t)LARGE_TENANT_BYTES;
        Draft *draft = MAP_FIND(&loading->drafts, row_str(&rows), Draft, node);
        if (!draft) /* JSON cannot spell an id that is not text, so it may have named another. */
            continue;
        if (is_large) {
            draft->is_large = true;
        } else {
            read_tenant(&rows, &loading->arena, &draft->tenant);
            ARENA_APPEND(&loading->arena, found.items, found.count, draft->tenant.id);
        }
    }
    return found;
}

static void read_destinations(Loading *loading, const char *sql, const Keyring *keyring,
                              StrList ids)
{
    for (Rows rows = query_listed(loading, sql, SQL_INT(TIME_NONE), ids); rows_next(&rows);) {
        Tenant *tenant = &MAP_FIND(&loading->drafts, row_str(&rows), Draft, node)->tenant;
        Destination destination = {.tenant_id = tenant->id};
        read_destination(&rows, keyring, &loading->arena, &destination);
        ARENA_APPEND(&loading->arena, tenant->destinations, tenant->destination_count, destination);
    }
}

static int by_age(const void *left, const void *right)
{
    const Destination *a = left, *b = right;
    if (a->created_at != b->created_at)
        return a->created_at < b->created_at ? -1 : 1;
    return (a->lane > b->lane) - (a->lane < b->lane);
}

static Tenant *finish(Tenant *draft)
{
    if (draft->destinations)
        qsort(draft->destinations, draft->destination_count, sizeof(Destination), by_age);
    return tenant_from_draft(draft);
}

/* Versions are read first. So if a change lands in between, they are too old and not too new. */
void tenants_load(Db *db, const TenantQueries *queries, const Keyring *keyring, StrList ids,
                  Tenant **out)
{
    db->is_routine = true;
    Loading loading = {.db = db};
    Draft *drafts = ARENA_ARRAY(&loading.arena, Draft, ids.count);
    for (size_t i = 0; i < ids.count; i++) {
        drafts[i].tenant.id = ids.items[i];
        map_insert(&loading.drafts, &drafts[i].node, ids.items[i]);
    }
    StrList found = read_tenants(&loading, queries->tenants, ids);
    if (found.count)
        read_destinations(&loading, queries->destinations, keyring, found);
    for (size_t i = 0; i < ids.count; i++)
        out[i] = drafts[i].is_large ? NULL : finish(&drafts[i].tenant);
    map_free(&loading.drafts, NULL);
    arena_release(&loading.arena);
}
