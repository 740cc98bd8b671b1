#include "api/handlers.h"

#include "api/audit.h"
#include "api/controls.h"
#include "api/paging.h"
#include "api/views.h"
#include "model/limits.h"
#include "model/validate.h"
#include "store/cleaner.h"

#define ERASURE_PATIENCE SECONDS(3)

static const ListKind tenant_list = {
    .name = "tenant",
    .order_by = "created_at",
    .ignores_order_by = true,
    .default_limit = 20,
    .max_limit = 100,
};

static void add_tenant(Page *page, Position position, const Tenant *tenant)
{
    Arena scratch = {0};
    page_add(page, position, tenant_exists(tenant) ? view_tenant(&scratch, tenant) : (Str){0});
    arena_release(&scratch);
}

static bool list_own_tenant(Call *call)
{
    Page page = page_first(call->arena, &tenant_list);
    add_tenant(&page, (Position){0}, call->tenant);
    page.total = 1;
    return call_reply(call, 200, page_finish(&page, false));
}

bool list_tenants(Call *call, Error *err)
{
    if (!call->by_admin)
        return list_own_tenant(call);

    Store *store = call->services->store;
    Page page;
    if (!page_open(call, &tenant_list, &page, err))
        return false;
    TenantQuery query = {.page = page.request, .id_part = query_get(call->query, "search")};
    if (query.id_part.len > MAX_ID_BYTES)
        return fail(err, ERR_BAD_REQUEST, "invalid search: it is longer than any id");
    TenantPage found;
    if (!call_query_list(call, "id", &query.ids, err) ||
        !store_list_tenants(store, &query, call->arena, &found, err))
        return false;

    for (size_t i = 0; i < found.count && page_has_room(&page); i++) {
        Tenant *tenant;
        if (!store_load_tenant(store, found.positions[i].id, &tenant, err))
            return false;
        add_tenant(&page, found.positions[i], tenant);
        tenant_release(tenant);
    }
    page.total = found.total;
    return call_reply(call, 200, page_finish(&page, found.more));
}

bool get_tenant(Call *call, Error *err)
{
    (void)err;
    return call_reply(call, 200, view_tenant(call->arena, call->tenant));
}

/* A policy that is left out stays, since clients that know nothing of it put whole tenants. */
static bool read_body(Call *call, Tenant *tenant, Error *err)
{
    tenant->metadata = (StrMap){0};
    Str body = str_trim(call->request->body);
    if (!call->request->body.len || str_eq(body, STR("null"))) /* How some clients send none. */
        return true;
    return call_read_body(call, err) &&
           read_string_map(call->arena, "metadata", json_field(call->body, "metadata"), MAP_COERCED,
                           &tenant->metadata, err) &&
           controls_read_policy(call, &tenant->controls, err);
}

static bool save(Call *call, Tenant *tenant, const char *action, Error *err)
{
    tenant->epoch += controls_differ(call, call->tenant->controls, tenant->controls);
    if (!store_save_tenant(call->services->store, tenant, err))
        return false;
    audit_tenant(call, action);
    return call_reply(call, tenant_exists(tenant) ? 200 : 201, view_tenant(call->arena, tenant));
}

bool put_tenant(Call *call, Error *err)
{
    Tenant tenant = *call->tenant;
    if (!validate_label("tenant_id", tenant.id, MAX_ID_BYTES, err) ||
        !read_body(call, &tenant, err))
        return false;

    bool is_new = !tenant_exists(&tenant);
    tenant.updated_at = time_truncate(clock_wall(), MILLIS(1));
    if (is_new)
        tenant.created_at = tenant.updated_at;
    return save(call, &tenant, is_new ? "tenant created" : "tenant updated", err);
}

bool pause_tenant(Call *call, Error *err)
{
    Tenant tenant = *call->tenant;
    controls_pause(call, &tenant.controls);
    return save(call, &tenant, "tenant paused", err);
}

bool resume_tenant(Call *call, Error *err)
{
    Tenant tenant = *call->tenant;
    return controls_resume(call, &tenant.controls, err) &&
           save(call, &tenant, "tenant resumed", err);
}

static bool remove_tenant(Call *call, Error *err)
{
    if (!store_delete_tenant(call->services->store, call->tenant, err))
        return false;
    audit_tenant(call, "tenant deleted");
    return true;
}

/* A tenant that was deleted earlier still has its history. */
static bool erase_tenant(Call *call, Error *err)
{
    Store *store = call->services->store;
    const Tenant *tenant = call->tenant;
    if (!validate_label("tenant_id", tenant->id, MAX_ID_BYTES, err) ||
        (tenant_exists(tenant) && !remove_tenant(call, err)))
        return false;
    catalog_forget(call->services->catalog, tenant->id); /* So that it gets no more events. */
    if (!erasure_request(store, tenant, err))
        return false;
    audit_tenant(call, "tenant erasure requested");
    return call_reply_success(call, erasure_await(store, tenant->id, ERASURE_PATIENCE) ? 200 : 202);
}

bool delete_tenant(Call *call, Error *err)
{
    bool erases;
    if (!call_query_flag(call, "erase", &erases, err))
        return false;
    if (erases)
        return erase_tenant(call, err);
    if (!tenant_exists(call->tenant))
        return fail(err, ERR_NOT_FOUND, "tenant not found");
    return remove_tenant(call, err) && call_reply_success(call, 200);
}
