#include "deliver/stash.h"

#include "base/testing.h"

enum { LOT = 1024 };

static Stash stash;
static Stub taken[LOT];

/* The lane is the tenant's number. */
static void put(Seq seq, int tenant)
{
    SharedEvent shared = {.event = {.seq = seq, .tenant_id = arena_printf(arena, "t%d", tenant)}};
    stash_put(&stash, &(Delivery){.shared = &shared, .lane = tenant, .ticket = -seq, .epoch = 7});
}

TEST(each_comes_back_once_and_whole_however_they_are_spread)
{
    enum { STUBS = 50000 };
    static const int tenant_counts[] = {1, 3, 1000}, gaps[] = {1, 5, 2000};
    unsigned seed = 1;
    for (size_t round = 0; round < COUNT_OF(tenant_counts) * COUNT_OF(gaps); round++) {
        int tenants = tenant_counts[round % 3], gap = gaps[round / 3], put_count = 0, count = 0;
        bool *seen = ARENA_ARRAY(arena, bool, STUBS);
        while (count < STUBS) {
            for (int left = rand_r(&seed) % (2 * LOT); left && put_count < STUBS; left--)
                put((Seq)put_count++ * gap, rand_r(&seed) % tenants);
            size_t lot = stash_take(&stash, taken, LOT);
            CHECK(lot > LOT / 2 || stash.count == 0);
            for (size_t i = 0; i < lot; i++, count++) {
                CHECK(!seen[taken[i].event / gap] && taken[i].ticket == -taken[i].event);
                CHECK(taken[i].epoch == 7 && taken[i].lane < tenants);
                seen[taken[i].event / gap] = true;
            }
        }
        CHECK_EQ(stash.count, 0);
    }
}

TEST(one_tenants_burst_does_not_bury_anothers)
{
    for (Seq seq = 1; seq <= 100100; seq++)
        put(seq, seq > 100000);
    size_t latecomers = 0;
    for (int lots = 0; lots < 2; lots++)
        for (size_t count = stash_take(&stash, taken, LOT); count; count--)
            latecomers += taken[count - 1].lane;
    CHECK_EQ(latecomers, 100);
    stash_clear(&stash);
    CHECK_EQ(stash.count, 0);
}

TEST(events_that_share_a_page_are_given_back_together)
{
    enum { STUBS = 60000, EVENTS_PER_PAGE = 6 };
    unsigned seed = 1;
    for (Seq seq = 0; seq < STUBS; seq++)
        put(seq, rand_r(&seed) % 1000);
    int *last_read_in = ARENA_ARRAY(arena, int, STUBS / EVENTS_PER_PAGE), reads = 0;
    for (int lot = 1; stash.count; lot++) {
        for (size_t count = stash_take(&stash, taken, LOT); count; count--) {
            int *page = &last_read_in[taken[count - 1].event / EVENTS_PER_PAGE];
            reads += *page != lot;
            *page = lot;
        }
    }
    CHECK(reads < STUBS / EVENTS_PER_PAGE * 5 / 4);
}
