/* The catalog over a store whose tenants all have one version, and whose reads can be held up. */
#include "base/testing.h"
#include "store/catalog.h"

static struct {
    _Atomic int64_t version;
    atomic_bool is_down;
    atomic_int reads, tenants_asked;
    sem_t began, may_finish;
} stored;

static bool load_tenants(Store *store, StrList ids, Tenant **out, Error *err)
{
    (void)store;
    for (size_t i = 0; i < ids.count; i++) {
        if (ids.count > 1 && str_eq(ids.items[i], STR("large")))
            continue;
        out[i] = tenant_new(ids.items[i]);
        out[i]->version = stored.version;
    }
    stored.reads++;
    stored.tenants_asked += (int)ids.count;
    sem_post(&stored.began);
    sem_wait(&stored.may_finish);
    if (str_list_has(ids, STR("damaged")))
        return fail(err, ERR_INTERNAL, "damaged");
    return !stored.is_down || fail(err, ERR_UNAVAILABLE, "down");
}

static Catalog *begin(void)
{
    static const StoreOps ops = {.load_tenants = load_tenants};
    static Store store = {.ops = &ops};
    stored.version = 1;
    stored.is_down = false;
    stored.reads = stored.tenants_asked = 0;
    sem_init(&stored.began, 0, 0);
    sem_init(&stored.may_finish, 0, 0);
    return catalog_new(&store, MIB(1));
}

typedef struct {
    Str id;
    CatalogLoad load;
    Waiter waiter;
} Asking;

static Asking *ask(Catalog *catalog, Str id)
{
    Asking *asking = ARENA_NEW(arena, Asking);
    asking->id = id;
    catalog_load(catalog, id, &asking->load, waiter_op(&asking->waiter));
    return asking;
}

/* 0 if it failed. */
static int64_t version_given(Asking *asking)
{
    waiter_wait(&asking->waiter);
    Tenant *tenant = asking->load.tenant;
    int64_t version = tenant ? tenant->version : 0;
    CHECK(!tenant || str_eq(tenant->id, asking->id));
    tenant_release(tenant);
    return version;
}

static void let_reads_finish(int count)
{
    while (count--)
        sem_post(&stored.may_finish);
}

enum { LOADERS = 2, CROWD = 200 };

/* The first of them hold up the loaders, so that the others are all in line at once. */
static void ask_for_crowd(Catalog *catalog, Asking **crowd)
{
    for (int i = 0; i < CROWD; i++) {
        crowd[i] = ask(catalog, arena_printf(arena, "t%d", i));
        if (i < LOADERS)
            sem_wait(&stored.began);
    }
}

static void report_version(Catalog *catalog, int64_t version)
{
    Claim claim = {.change = {.kind = CHANGE_CLAIM, .tenant_version = version},
                   .lane.tenant_id = STR("t")};
    catalog_check(catalog, &claim.change);
}

static bool is_cached(Catalog *catalog)
{
    Tenant *tenant = catalog_peek(catalog, STR("t"));
    bool cached = tenant != NULL;
    tenant_release(tenant);
    return cached;
}

/* Reads version 1, while the store is seen to be at that other one. */
static bool is_cached_after_overlap(Catalog *catalog, int64_t version)
{
    Asking *asking = ask(catalog, STR("t"));
    sem_wait(&stored.began);
    if (version == VERSION_UNCHECKED)
        catalog_forget(catalog, STR("t"));
    else
        report_version(catalog, version);
    let_reads_finish(1);
    CHECK(version_given(asking) == 1);
    return is_cached(catalog);
}

TEST(a_read_that_a_change_overtakes_is_not_cached)
{
    Catalog *catalog = begin();
    CHECK(!is_cached_after_overlap(catalog, VERSION_UNCHECKED));
    CHECK(!is_cached_after_overlap(catalog, 2));
    CHECK(is_cached_after_overlap(catalog, 1));
    report_version(catalog, 1);
    CHECK(is_cached(catalog));
    report_version(catalog, 2);
    CHECK(!is_cached(catalog));
    catalog_free(catalog);
}

TEST(a_load_shares_a_read_in_progress_unless_a_change_came_between)
{
    Catalog *catalog = begin();
    Asking *first = ask(catalog, STR("t"));
    sem_wait(&stored.began);
    Asking *second = ask(catalog, STR("t"));
    stored.version = 2;
    catalog_forget(catalog, STR("t"));
    Asking *third = ask(catalog, STR("t"));
    let_reads_finish(3);
    CHECK(version_given(first) == 1 && version_given(second) == 1 && version_given(third) == 2);
    CHECK(stored.reads == 2 && is_cached(catalog));
    catalog_free(catalog);
}

TEST(those_in_line_are_read_together_and_each_once)
{
    Catalog *catalog = begin();
    Asking *crowd[CROWD];
    ask_for_crowd(catalog, crowd);
    Asking *first = ask(catalog, STR("t"));
    catalog_forget(catalog, STR("t")); /* It overtakes nothing, as the read has not begun. */
    Asking *second = ask(catalog, STR("t"));
    let_reads_finish(CROWD);
    for (int i = 0; i < CROWD; i++)
        CHECK(version_given(crowd[i]) == 1);
    CHECK(version_given(first) == 1 && version_given(second) == 1 && is_cached(catalog));
    CHECK(stored.reads == LOADERS + 2 && stored.tenants_asked == CROWD + 1);
    catalog_free(catalog);
}

TEST(a_large_tenant_is_read_alone_and_a_damaged_one_fails_alone)
{
    Catalog *catalog = begin();
    Asking *crowd[CROWD];
    ask_for_crowd(catalog, crowd);
    Asking *damaged = ask(catalog, STR("damaged")), *large = ask(catalog, STR("large"));
    Asking *last = ask(catalog, STR("t"));
    let_reads_finish(CROWD);
    for (int i = 0; i < CROWD; i++)
        CHECK(version_given(crowd[i]) == 1);
    CHECK(version_given(damaged) == 0 && version_given(large) == 1 && version_given(last) == 1);
    CHECK(stored.reads < CROWD / 8);
    catalog_free(catalog);
}

TEST(loads_in_line_behind_a_failure_do_not_each_wait_for_the_store)
{
    Catalog *catalog = begin();
    Asking *crowd[CROWD];
    stored.is_down = true;
    ask_for_crowd(catalog, crowd);
    let_reads_finish(CROWD);
    for (int i = 0; i < CROWD; i++)
        CHECK(version_given(crowd[i]) == 0);
    CHECK(stored.reads == LOADERS);
    catalog_free(catalog);
}
