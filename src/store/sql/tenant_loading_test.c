#include "store/fixture.h"

static void add_destination(Str tenant_id, Destination destination)
{
    Tenant *tenant;
    destination.tenant_id = tenant_id;
    CHECK(store_load_tenant(store, tenant_id, &tenant, &err) &&
          store_save_destination(store, tenant, &destination, NULL, &err));
    tenant_release(tenant);
}

static void release_all(Tenant **tenants, size_t count)
{
    while (count--)
        tenant_release(tenants[count]);
}

TEST(tenants_read_together_each_get_their_own_destinations_oldest_first)
{
    begin();
    Str ids[] = {STR("b"), STR("absent"), STR("\"a\\, é😀"), STR("1")};
    add_destination(ids[0], (Destination){.id = STR("newest"), .created_at = 2});
    add_destination(ids[2], (Destination){.id = STR("other")});
    add_destination(ids[0], (Destination){.id = STR("oldest"), .created_at = 1});
    add_destination(ids[0], (Destination){.id = STR("as old"), .created_at = 1});
    add_destination(STR("not asked for"), (Destination){.id = STR("d")});
    CHECK(store_save_tenant(store, &(Tenant){.id = ids[3], .created_at = 7}, &err));

    Tenant *tenants[COUNT_OF(ids)];
    CHECK(store_load_tenants(store, (StrList){ids, COUNT_OF(ids)}, tenants, &err));
    CHECK(tenants[0]->destination_count == 3 && tenants[2]->destination_count == 1);
    CHECK_STR(tenants[0]->destinations[0].id, "oldest");
    CHECK_STR(tenants[0]->destinations[1].id, "as old");
    CHECK_STR(tenants[0]->destinations[2].id, "newest");
    CHECK_STR(tenants[2]->destinations[0].id, "other");
    CHECK(!tenant_exists(tenants[1]));
    CHECK(tenants[3]->created_at == 7 && tenants[3]->destination_count == 0);
    release_all(tenants, COUNT_OF(tenants));
    end();
}

TEST(a_large_tenant_is_read_only_alone)
{
    begin();
    Str ids[] = {STR("large"), STR("small")};
    StrPair pair = {STR("key"), arena_printf(arena, "%40000s", "")};
    add_destination(ids[0], (Destination){.id = STR("first"), .metadata = {&pair, 1}});
    add_destination(ids[0], (Destination){.id = STR("second"), .config = {&pair, 1}});
    add_destination(ids[1], (Destination){.id = STR("only"), .config = {&pair, 1}});

    Tenant *tenants[COUNT_OF(ids)];
    CHECK(store_load_tenants(store, (StrList){ids, COUNT_OF(ids)}, tenants, &err));
    CHECK(!tenants[0] && tenants[1]->destination_count == 1);
    CHECK(store_load_tenant(store, ids[0], &tenants[0], &err));
    CHECK(tenants[0]->destination_count == 2);
    release_all(tenants, COUNT_OF(tenants));
    end();
}
