#include "store/store.h"

void store_close(Store *store)
{
    if (store)
        store->ops->close(store);
}

bool store_is_writable(Store *store)
{
    return store->ops->is_writable(store);
}

bool store_takes_events(Store *store)
{
    return store_is_writable(store) && !store->is_low_on_space;
}

void store_submit(Store *store, Change *change, Op *done)
{
    change->done = done;
    change->committed = false;
    change->tenant_version = VERSION_UNCHECKED;
    chore_nudge(&store->cleaning);
    chore_nudge(&store->disk_check);
    if (++store->changes % ROLLUP_BATCH_CHANGES == 0)
        chore_nudge(&store->rolling_up);
    store->ops->submit(store, change);
}

bool store_visit_waiting_lanes(Store *store, WaitingLaneVisitor *visit, void *context, Error *err)
{
    return store->ops->visit_waiting_lanes(store, visit, context, err);
}

bool store_load_events(Store *store, const Seq *seqs, size_t count, SharedEvent **out, Error *err)
{
    return store->ops->load_events(store, seqs, count, out, err);
}

bool store_request_retry(Store *store, const Event *event, const Destination *destination,
                         Micros now, Error *err)
{
    return store->ops->request_retry(store, event, destination, now, err);
}

bool store_post_notice(Store *store, const Event *notice, Error *err)
{
    return store->ops->post_notice(store, notice, err);
}

bool store_is_shared(const Store *store)
{
    return store->ops->sharing != NULL;
}

void store_watch(Store *store, StoreWatcher watcher)
{
    store->ops->sharing->watch(store, watcher);
}

bool store_still_holds(Store *store, const Delivery *delivery)
{
    return !store_is_shared(store) || store->ops->sharing->still_holds(store, delivery);
}

bool store_adopt(Store *store, Adoption *adoption, Error *err)
{
    *adoption = (Adoption){.next_expiry_in = TIME_NEVER};
    return !store_is_shared(store) || store->ops->sharing->adopt(store, adoption, err);
}

bool store_retire(Store *store, Error *err)
{
    return store->ops->sharing->retire(store, err);
}

bool store_load_tenants(Store *store, StrList ids, Tenant **out, Error *err)
{
    memset(out, 0, ids.count * sizeof *out);
    if (store->ops->load_tenants(store, ids, out, err))
        return true;
    for (size_t i = 0; i < ids.count; i++) {
        tenant_release(out[i]);
        out[i] = NULL;
    }
    return false;
}

bool store_load_tenant(Store *store, Str id, Tenant **out, Error *err)
{
    return store_load_tenants(store, (StrList){&id, 1}, out, err);
}

static bool edit_tenant(Store *store, TenantEdit edit, Error *err)
{
    bool applied;
    if (!store->ops->edit_tenant(store, &edit, &applied, err))
        return false;
    return applied || fail(err, ERR_CONFLICT, "the tenant was changed meanwhile, retry later");
}

bool store_save_tenant(Store *store, const Tenant *tenant, Error *err)
{
    return edit_tenant(store, (TenantEdit){.kind = SAVE_TENANT, .tenant = tenant}, err);
}

bool store_delete_tenant(Store *store, const Tenant *tenant, Error *err)
{
    return edit_tenant(store, (TenantEdit){.kind = DELETE_TENANT, .tenant = tenant}, err);
}

bool store_save_destination(Store *store, const Tenant *tenant, Destination *destination,
                            const Event *notice, Error *err)
{
    LaneId lane;
    if (!edit_tenant(store, (TenantEdit){SAVE_DESTINATION, tenant, destination, notice, &lane},
                     err))
        return false;
    destination->lane = lane;
    destination->version++;
    return true;
}

bool store_delete_destination(Store *store, const Tenant *tenant, const Destination *destination,
                              const Event *notice, Error *err)
{
    return edit_tenant(store, (TenantEdit){DELETE_DESTINATION, tenant, destination, notice, NULL},
                       err);
}

bool store_list_tenants(Store *store, const TenantQuery *query, Arena *arena, TenantPage *page,
                        Error *err)
{
    *page = (TenantPage){0};
    return store->ops->list_tenants(store, query, arena, page, err);
}

bool store_list_events(Store *store, const LogQuery *query, Arena *arena, EventPage *page,
                       Error *err)
{
    *page = (EventPage){0};
    return store->ops->list_events(store, query, arena, page, err);
}

bool store_list_attempts(Store *store, const LogQuery *query, Arena *arena, AttemptPage *page,
                         Error *err)
{
    *page = (AttemptPage){0};
    return store->ops->list_attempts(store, query, arena, page, err);
}
