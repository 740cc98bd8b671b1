/* What every store must do. */
#include "store/fixture.h"

static Event event_of(const char *tenant_id, const char *id)
{
    return (Event){.id = str_from(id),
                   .tenant_id = str_from(tenant_id),
                   .accepted_at = 100,
                   .deliver_at = 100,
                   .matched_ids = STR("[\"d\"]"),
                   .data = STR("{\"n\": 1.10}")};
}

static Accept commit_accept(Event *event, Micros unique_since)
{
    static Placement placement = {.lane = 1, .may_hold = true};
    Accept accept = {
        .event = event, .placements = &placement, .count = 1, .unique_since = unique_since};
    commit(&accept.change);
    return accept;
}

static bool accept_unless_seen(Event *event, Micros since)
{
    return !commit_accept(event, since).duplicate;
}

static Delivery *accept_event(Event event)
{
    int64_t ticket = commit_accept(&event, TIME_NEVER).ticket;
    SharedEvent *shared = event_share(&event);
    Delivery *delivery = delivery_new(shared, 1, ticket, 0);
    event_release(shared);
    return delivery;
}

/* Records an attempt, frees the delivery, and returns when it is next due. */
static Micros settle_attempt(Delivery *delivery, Fate fate, Micros due)
{
    const Event *event = delivery_event(delivery);
    Attempt attempt = {.event_seq = event->seq,
                       .id = ARENA_CONCAT(arena, STR("of-"), event->id),
                       .tenant_id = event->tenant_id,
                       .event_id = event->id,
                       .destination_id = STR("d"),
                       .time = event->time,
                       .number = delivery->attempts + 1,
                       .succeeded = fate == FATE_DELIVERED,
                       .manual = delivery->manual_retries > 0};
    Settle settle = {.change.kind = CHANGE_SETTLE,
                     .delivery = delivery,
                     .attempt = &attempt,
                     .fate = fate,
                     .due = due};
    commit(&settle.change);
    delivery_free(delivery);
    return settle.next_due;
}

static Claim claim_lane(Micros now, size_t max_count, size_t max_bytes)
{
    Claim claim = {.change.kind = CHANGE_CLAIM,
                   .lane = {1, STR("t")},
                   .now = now,
                   .max_count = max_count,
                   .max_bytes = max_bytes};
    commit(&claim.change);
    return claim;
}

static Delivery *claim_only(Micros now)
{
    Claim claim = claim_lane(now, 10, MIB(1));
    CHECK(claim.deliveries.count == 1);
    return LIST_POP(&claim.deliveries, Delivery, link);
}

static void request_retry(const Event *event, Micros now)
{
    CHECK(store_request_retry(store, event, &(Destination){.lane = 1, .id = STR("d")}, now, &err));
}

static void note_due(void *due, LaneRef lane, Micros lane_due)
{
    CHECK(lane.id == 1 && str_eq(lane.tenant_id, STR("t")));
    *(Micros *)due = lane_due;
}

static Micros earliest_waiting(void)
{
    Micros due = TIME_NEVER;
    CHECK(store_visit_waiting_lanes(store, note_due, &due, &err));
    return due;
}

TEST(what_was_held_is_waiting_after_a_restart_and_what_was_delivered_is_not)
{
    begin();
    delivery_free(accept_event(event_of("t", "held")));
    CHECK_EQ(settle_attempt(accept_event(event_of("t", "done")), FATE_DELIVERED, 0), TIME_NEVER);
    CHECK_EQ(earliest_waiting(), TIME_NEVER);
    restart();
    CHECK_EQ(earliest_waiting(), 100);
    Delivery *delivery = claim_only(100);
    CHECK_STR(delivery_event(delivery)->id, "held");
    CHECK_STR(delivery_event(delivery)->data, "{\"n\": 1.10}");
    delivery_free(delivery);
    end();
}

TEST(a_claim_takes_the_earliest_that_are_due_within_its_bounds)
{
    begin();
    for (Micros due = 500; due > 0; due -= 100)
        CHECK_EQ(settle_attempt(accept_event(event_of("t", "e")), FATE_WAITING, due), due);

    Claim early = claim_lane(99, 10, MIB(1));
    CHECK(early.deliveries.count == 0 && early.next_due == 100);
    Claim by_count = claim_lane(999, 2, MIB(1));
    CHECK(by_count.deliveries.count == 2 && by_count.next_due == 300);
    Claim by_bytes = claim_lane(999, 10, 1);
    CHECK(by_bytes.deliveries.count == 1 && by_bytes.next_due == 400);
    CHECK_EQ(LIST_ITEM(by_bytes.deliveries.first, Delivery, link)->attempts, 1);
    delivery_free_all(&by_count.deliveries);
    delivery_free_all(&by_bytes.deliveries);
    end();
}

TEST(an_id_is_taken_per_tenant_and_for_a_time)
{
    begin();
    Event first = event_of("t", "e"), other_tenant = event_of("u", "e");
    CHECK(accept_unless_seen(&first, 0) && accept_unless_seen(&other_tenant, 0));
    CHECK(!accept_unless_seen(&first, 100));
    restart();
    CHECK(!accept_unless_seen(&first, 100));
    first.accepted_at = 200;
    CHECK(accept_unless_seen(&first, 101));
    CHECK(!accept_unless_seen(&first, 101));
    end();
}

TEST(an_id_that_was_not_checked_is_taken_all_the_same)
{
    begin();
    Event first = event_of("t", "first"), second = event_of("t", "second");
    CHECK(accept_unless_seen(&first, TIME_NEVER) && !accept_unless_seen(&first, 100));
    CHECK(accept_unless_seen(&second, TIME_NEVER) && !accept_unless_seen(&second, 100));
    CHECK(!accept_unless_seen(&first, 100));
    end();
}

TEST(a_manual_retry_is_made_whatever_state_the_delivery_is_in)
{
    begin();
    Delivery *delivery = accept_event(event_of("t", "e"));
    Event event = {.seq = delivery_event(delivery)->seq, .tenant_id = STR("t")};

    request_retry(&event, 200); /* Held. */
    CHECK(settle_attempt(delivery, FATE_DELIVERED, 0) <= 200);
    delivery = claim_only(200);
    CHECK(delivery->attempts == 1 && delivery->manual_retries == 1);
    CHECK_EQ(settle_attempt(delivery, FATE_WAITING, 9000), 9000);

    request_retry(&event, 300); /* Waiting. */
    CHECK_EQ(settle_attempt(claim_only(300), FATE_FAILED, 0), TIME_NEVER);
    CHECK_EQ(earliest_waiting(), TIME_NEVER);

    restart();
    request_retry(&event, 400); /* Ended. */
    delivery = claim_only(400);
    CHECK(delivery->attempts == 3 && delivery->manual_retries == 1);
    delivery_free(delivery);
    end();
}

static Tenant *load(const char *id)
{
    Tenant *tenant;
    CHECK(store_load_tenant(store, str_from(id), &tenant, &err));
    return tenant;
}

TEST(a_write_decided_on_an_old_version_is_refused)
{
    begin();
    Tenant *absent = load("t");
    CHECK(!tenant_exists(absent) && store_save_tenant(store, absent, &err));
    CHECK(!store_save_tenant(store, absent, &err) && err.kind == ERR_CONFLICT);

    Tenant *first = load("t");
    CHECK(store_delete_tenant(store, first, &err) && store_save_tenant(store, absent, &err));
    CHECK(!store_delete_tenant(store, first, &err) && err.kind == ERR_CONFLICT);
    tenant_release(absent);
    tenant_release(first);
    end();
}

static LaneId create_destination(void)
{
    StrPair secret = {STR("secret"), STR("whsec_1")};
    Destination destination = {.id = STR("d"),
                               .tenant_id = STR("t"),
                               .credentials = {&secret, 1},
                               .disabled_at = TIME_NONE};
    Tenant *tenant = load("t");
    CHECK(store_save_destination(store, tenant, &destination, NULL, &err));
    tenant_release(tenant);
    return destination.lane;
}

TEST(secrets_need_the_right_key_and_a_lane_is_never_reused)
{
    begin();
    LaneId first_lane = create_destination();
    close_store();
    CHECK(!try_open(STR("wrong")));
    CHECK_MENTIONS(err.message, "AES_ENCRYPTION_SECRET");
    restart();

    Tenant *tenant = load("t");
    CHECK(tenant->destination_count == 1 && !destination_is_disabled(tenant->destinations));
    CHECK_STR(strmap_get(tenant->destinations->credentials, STR("secret")), "whsec_1");
    CHECK(store_delete_destination(store, tenant, tenant->destinations, NULL, &err));
    CHECK(create_destination() > first_lane);
    tenant_release(tenant);
    end();
}

#define HISTORY_SIZE 60

/* Event i has the id "e<i>". Times repeat and are out of order, and half are not yet indexed. */
static Micros time_of(int i)
{
    return i * 7 % 5;
}

static void write_history(void)
{
    static const char *const tenants[] = {"a", "b", "c"};
    for (int i = 0; i < HISTORY_SIZE; i++) {
        Event event = event_of(tenants[i % 3], arena_printf(arena, "e%02d", i).ptr);
        event.time = time_of(i);
        event.matched_ids = i % 4 ? STR("[\"d\",\"x\"]") : STR("[\"y\"]");
        settle_attempt(accept_event(event), i % 2 ? FATE_DELIVERED : FATE_FAILED, 0);
        if (i == HISTORY_SIZE / 2)
            restart();
    }
}

static Str walk(LogQuery query, bool attempts)
{
    Str seen = STR("");
    Position last;
    query.page.limit = 4;
    for (bool more = true; more; query.page.after = &last) {
        EventPage events = {0};
        AttemptPage page = {0};
        CHECK(attempts ? store_list_attempts(store, &query, arena, &page, &err)
                       : store_list_events(store, &query, arena, &events, &err));
        for (Event *event = events.events; event && event < events.events + events.count; event++) {
            seen = ARENA_CONCAT(arena, seen, event->id);
            last = (Position){event->time, event->id, event->seq};
        }
        for (Attempt *each = page.attempts; each && each < page.attempts + page.count; each++) {
            seen = ARENA_CONCAT(arena, seen, each->event_id);
            last = (Position){each->time, each->id, each->seq};
        }
        more = events.more || page.more;
    }
    return seen;
}

/* Walks both ways, and compares with a plain recount. */
static void check_pages(LogQuery query, bool attempts, bool (*wanted)(int i))
{
    Str ascending = STR(""), descending = STR("");
    query.from = 1;
    query.until = 3;
    for (Micros time = query.from; time <= query.until; time++) {
        for (int i = 0; i < HISTORY_SIZE; i++) {
            Str id = time_of(i) == time && wanted(i) ? arena_printf(arena, "e%02d", i) : STR("");
            ascending = ARENA_CONCAT(arena, ascending, id);
            descending = ARENA_CONCAT(arena, id, descending);
        }
    }
    CHECK(ascending.len > 0);
    CHECK_STR(walk(query, attempts), descending.ptr);
    query.page.ascending = true;
    CHECK_STR(walk(query, attempts), ascending.ptr);
}

static bool any(int i)
{
    return i >= 0;
}

static bool of_a_or_b(int i)
{
    return i % 3 != 2;
}

static bool to_d(int i)
{
    return i % 4 != 0;
}

static bool failed_for_a(int i)
{
    return i % 6 == 0;
}

static bool is_4_or_59(int i)
{
    return i == 4 || i == 59;
}

#define LIST_OF(...) ((StrList){(Str[]){__VA_ARGS__}, sizeof((Str[]){__VA_ARGS__}) / sizeof(Str)})

TEST(pages_miss_nothing_and_repeat_nothing)
{
    begin();
    write_history();
    for (int attempts = 0; attempts <= 1; attempts++) {
        check_pages((LogQuery){0}, attempts, any);
        check_pages((LogQuery){.tenant_ids = LIST_OF(STR("b"), STR("a"), STR("b"))}, attempts,
                    of_a_or_b);
    }
    check_pages((LogQuery){.destination_ids = LIST_OF(STR("d"), STR("x"))}, false, to_d);
    check_pages((LogQuery){.ids = LIST_OF(STR("e04"), STR("e59"))}, false, is_4_or_59);
    check_pages((LogQuery){.ids = LIST_OF(STR("of-e04"), STR("of-e59"))}, true, is_4_or_59);
    check_pages((LogQuery){.event_ids = LIST_OF(STR("e04"), STR("e59"))}, true, is_4_or_59);
    check_pages((LogQuery){.tenant_ids = LIST_OF(STR("a")),
                           .destination_ids = LIST_OF(STR("d")),
                           .status = STR("failed")},
                true, failed_for_a);
    end();
}
