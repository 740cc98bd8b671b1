#include "store/bulk.h"
#include "store/fixture.h"

static bool write_note(Bulk *bulk, Str value)
{
    return bulk_write_notes(bulk, STR("subject"), (StrMap){&(StrPair){STR("key"), value}, 1}, &err);
}

TEST(of_two_loads_at_once_only_the_later_can_write)
{
    begin();
    Bulk *earlier, *later;
    CHECK(bulk_begin(store, &earlier, &err) && bulk_begin(store, &later, &err));
    CHECK(write_note(later, STR("later")));
    CHECK(!write_note(earlier, STR("earlier")));
    CHECK_EQ(err.kind, ERR_CONFLICT);

    StrMap notes;
    CHECK(notes_read(store, STR("subject"), arena, &notes, &err));
    CHECK_STR(strmap_get(notes, STR("key")), "later");
    bulk_free(earlier);
    bulk_free(later);
    end();
}

TEST(a_revision_of_a_tenant_that_has_changed_meanwhile_changes_nothing)
{
    begin();
    Bulk *bulk;
    TenantRevision revisions[] = {{.tenant.id = STR("first")}, {.tenant.id = STR("raced")}};
    CHECK(bulk_begin(store, &bulk, &err) && store_save_tenant(store, &revisions[1].tenant, &err));
    CHECK(!bulk_revise_tenants(bulk, revisions, 2, STR("subject"), (StrMap){0}, &err));

    Tenant *first;
    CHECK(store_load_tenant(store, STR("first"), &first, &err));
    CHECK(!tenant_exists(first));
    tenant_release(first);
    bulk_free(bulk);
    end();
}
