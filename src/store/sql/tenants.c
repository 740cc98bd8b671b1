#include "store/sql/tenants.h"

#include "base/json_writer.h"
#include "store/sql/keys.h"

#include <ctype.h>

static Str pattern_containing(Arena *arena, Str part)
{
    Buf pattern = {0};
    buf_add_char(&pattern, '%');
    for (size_t i = 0; i < part.len; i++) {
        if (strchr("%_!", part.ptr[i]))
            buf_add_char(&pattern, '!');
        buf_add_char(&pattern, (char)tolower((unsigned char)part.ptr[i]));
    }
    buf_add_char(&pattern, '%');
    return buf_finish(&pattern, arena);
}

static Sql select_tenants(Arena *arena, const char *columns, const TenantQuery *query)
{
    Sql sql = {.arena = arena};
    sql_add(&sql, "SELECT %s FROM tenants WHERE true", columns);
    sql_require_one_of(&sql, "id", query->ids);
    if (query->id_part.len) {
        sql_add(&sql, " AND lower(id) LIKE ");
        sql_add_value(&sql, SQL_STR(pattern_containing(arena, query->id_part)));
        sql_add(&sql, " ESCAPE '!'");
    }
    return sql;
}

void tenants_list(Db *db, const TenantQuery *query, Arena *arena, TenantPage *page)
{
    Sql total = select_tenants(arena, "count(*)", query);
    Rows rows = db_query_built(db, &total);
    page->total = rows_next(&rows) ? row_int(&rows) : 0;

    Sql sql = select_tenants(arena, "created_at, id", query);
    sql_add_page(&sql, (SortColumns){"created_at", "id", NULL}, &query->page);
    page->positions = ARENA_ARRAY(arena, Position, query->page.limit);
    rows = db_query_built(db, &sql);
    while ((page->more = rows_next(&rows)) && page->count < query->page.limit) {
        Position *position = &page->positions[page->count++];
        position->time = row_int(&rows);
        position->id = row_copy(&rows, arena);
    }
}

static bool advance_version(Db *db, const Tenant *tenant)
{
    if (tenant_exists(tenant))
        return db_run(db,
                      "UPDATE tenants SET version = version + 1, epoch = $1"
                      " WHERE id = $2 AND version = $3",
                      ARGS(SQL_INT(tenant->epoch), SQL_STR(tenant->id), SQL_INT(tenant->version)));
    /* Starting from the clock keeps its versions apart from a deleted namesake's. */
    return db_run(db,
                  "INSERT INTO tenants VALUES ($1, $2, 0, 0, 0, '{}', '') ON CONFLICT DO NOTHING",
                  ARGS(SQL_STR(tenant->id), SQL_INT(clock_wall())));
}

static void save_tenant(Db *db, const Tenant *tenant)
{
    Arena scratch = {0};
    db_send(db,
            "UPDATE tenants SET created_at = $1, updated_at = $2, metadata = $3, controls = $4"
            " WHERE id = $5",
            ARGS(SQL_INT(tenant->created_at), SQL_INT(tenant->updated_at),
                 SQL_STR(json_from_strmap(&scratch, tenant->metadata)),
                 SQL_STR(controls_to_json(&scratch, tenant->controls)), SQL_STR(tenant->id)));
    arena_release(&scratch);
}

static void delete_tenant(Db *db, const Tenant *tenant)
{
    db_run(db, "DELETE FROM destinations WHERE tenant_id = $1", ARGS(SQL_STR(tenant->id)));
    db_run(db, "DELETE FROM tenants WHERE id = $1", ARGS(SQL_STR(tenant->id)));
}

static LaneId save_destination(Db *db, const Keyring *keyring, const Destination *destination)
{
    Arena scratch = {0};
    StoreKey key = keys_active(db, keyring);
    LaneId lane = db_query_int(
        db,
        "INSERT INTO destinations (tenant_id, id, type, created_at, version, updated_at,"
        "  disabled_at, topics, filter, metadata, key_id, sealed, controls, enablings)"
        " VALUES ($1, $2, $3, $4, $5, $6, nullif($7, $8), $9, $10, $11, $12, $13, $14, $15)"
        " ON CONFLICT (tenant_id, id) DO UPDATE SET version = $5, updated_at = $6,"
        "  disabled_at = nullif($7, $8), topics = $9, filter = $10, metadata = $11, key_id = $12,"
        "  sealed = $13, controls = $14, enablings = $15"
        " RETURNING lane",
        ARGS(SQL_STR(destination->tenant_id), SQL_STR(destination->id), SQL_STR(destination->type),
             SQL_INT(destination->created_at), SQL_INT(destination->version + 1),
             SQL_INT(destination->updated_at), SQL_INT(destination->disabled_at),
             SQL_INT(TIME_NONE), SQL_STR(json_from_strlist(&scratch, destination->topics)),
             SQL_STR(json_text(&scratch, destination->filter)),
             SQL_STR(json_from_strmap(&scratch, destination->metadata)), SQL_INT(key.id),
             SQL_BLOB(keyring_seal(key, &scratch, destination)),
             SQL_STR(controls_to_json(&scratch, destination->controls)),
             SQL_INT(destination->enablings)),
        0);
    arena_release(&scratch);
    return lane;
}

static void delete_destination(Db *db, LaneId lane)
{
    db_send(db, "DELETE FROM destinations WHERE lane = $1", ARGS(SQL_INT(lane)));
}

bool tenants_revise(Db *db, const Keyring *keyring, const TenantRevision *revision)
{
    if (!advance_version(db, &revision->tenant))
        return false;
    (revision->is_deleted ? delete_tenant : save_tenant)(db, &revision->tenant);
    for (size_t i = 0; i < revision->removed.count; i++)
        delete_destination(db, revision->removed.ids[i]);
    for (size_t i = 0; i < revision->saved_count; i++)
        save_destination(db, keyring, &revision->saved[i]);
    return true;
}

bool tenants_edit(Db *db, const Keyring *keyring, const TenantEdit *edit)
{
    if (!advance_version(db, edit->tenant))
        return false;
    switch (edit->kind) {
    case SAVE_TENANT:
        save_tenant(db, edit->tenant);
        break;
    case DELETE_TENANT:
        delete_tenant(db, edit->tenant);
        break;
    case SAVE_DESTINATION:
        *edit->saved_lane = save_destination(db, keyring, edit->destination);
        break;
    case DELETE_DESTINATION:
        delete_destination(db, edit->destination->lane);
        break;
    }
    return true;
}

/* False if it is no longer at that version. */
static bool disable_destination(Db *db, LaneRef lane, int64_t version)
{
    /* The tenant's row comes first, as in every edit, so that two writers cannot deadlock. */
    db_run(db, "UPDATE tenants SET version = version + 1 WHERE id = $1",
           ARGS(SQL_STR(lane.tenant_id)));
    return db_run(
        db,
        "UPDATE destinations SET disabled_at = $1, version = version + 1"
        " WHERE lane = $2 AND version = $3",
        ARGS(SQL_INT(time_truncate(clock_wall(), MILLIS(1))), SQL_INT(lane.id), SQL_INT(version)));
}

void tenants_begin_epoch(Db *db, Str tenant_id)
{
    db_send(db, "UPDATE tenants SET version = version + 1, epoch = epoch + 1 WHERE id = $1",
            ARGS(SQL_STR(tenant_id)));
}

bool tenants_are_changed_by(const Settle *settle)
{
    return settle->disable_version || settle->moved_breaker;
}

void tenants_apply_settle(Db *db, Settle *settle)
{
    LaneRef lane = delivery_lane(settle->delivery);
    if (settle->moved_breaker)
        tenants_begin_epoch(db, lane.tenant_id);
    if (settle->disable_version)
        settle->disabled = disable_destination(db, lane, settle->disable_version);
}
