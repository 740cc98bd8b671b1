#include "store/fixture.h"

#include "store/rekey.h"

#define DESTINATIONS 520 /* More than one batch. */

static Str secret_of(int number)
{
    return arena_printf(arena, "secret %d", number);
}

static void create_destinations(void)
{
    Tenant *tenant;
    CHECK(store_load_tenant(store, STR("t"), &tenant, &err) &&
          store_save_tenant(store, tenant, &err));
    tenant_release(tenant);
    CHECK(store_load_tenant(store, STR("t"), &tenant, &err));
    for (int i = 0; i < DESTINATIONS; i++, tenant->version++) {
        StrPair credential = {STR("secret"), secret_of(i)};
        Destination destination = {.tenant_id = tenant->id,
                                   .id = arena_printf(arena, "d%d", i),
                                   .type = STR("webhook"),
                                   .credentials = {&credential, 1}};
        CHECK(store_save_destination(store, tenant, &destination, NULL, &err));
    }
    tenant_release(tenant);
}

TEST(every_destination_is_sealed_afresh_once_and_keeps_its_own_secrets)
{
    begin();
    create_destinations();
    close_store();
    CHECK(try_open_with((EncryptionSecrets){.current = STR("new"), .previous = STR("secret")}));
    size_t count = 0;
    CHECK(store_rekey(store, &count, &err) && store_rekey(store, &count, &err));
    CHECK_EQ(count, DESTINATIONS);
    close_store();

    Tenant *tenant;
    CHECK(try_open(STR("new")) && store_load_tenant(store, STR("t"), &tenant, &err));
    CHECK_EQ(tenant->destination_count, DESTINATIONS);
    for (int i = 0; i < DESTINATIONS; i++)
        CHECK_STR(strmap_get(tenant->destinations[i].credentials, STR("secret")), secret_of(i).ptr);
    tenant_release(tenant);
    end();
}
