/* Events go through in groups, most of them of one. Each step is finished for the whole group
 * before the next begins, so that they reach the store in the order in which they were given. */
#include "publish/publish.h"

#include "base/map.h"
#include "deliver/terms.h"
#include "publish/audience.h"
#include "publish/reporting.h"

#define FILTER_STEPS_ON_LOOP 10000
#define FURTHER_STEPS_PER_EVENT 100

typedef struct Group Group;

/* One event on its way in. */
typedef struct Publication {
    Op op;
    Group *group;
    const PublishRequest *request;
    PublishResult *result;
    Submission submission;
    bool has_own_id;
    enum { TO_MATCH, TO_STORE, ANSWERED } step;

    /* The first of a group for each tenant loads it for the others. */
    MapNode node;
    CatalogLoad load;
    const struct Publication *loader;

    int64_t epoch;
    size_t quota_taken;
    SharedEvent *shared;
    Accept accept;
} Publication;

/* It lives in the caller's arena. */
struct Group {
    Op op;
    Publisher *publisher;
    Arena *arena;
    Op *done;
    Publication *items;
    size_t count, awaited;
    bool is_rematch;
    Micros pause;
    Timer timer;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name to declare. */
#define EACH_AT(item, group, wanted)                                                         \
    for (Publication *item = (group)->items; item < (group)->items + (group)->count; item++) \
        if (item->step == (wanted))
/* NOLINTEND(bugprone-macro-parentheses) */

static const Error store_unavailable = {
    .kind = ERR_UNAVAILABLE,
    .message = "the store is unavailable, so the event was not accepted",
};
static const Error low_on_space = {
    .kind = ERR_UNAVAILABLE,
    .message = "the disk is nearly full, so the event was not accepted",
};
static const Error backlog_full = {
    .kind = ERR_TOO_MANY,
    .message = "this tenant has too many unfinished deliveries, retry later",
};

size_t publish_max_bytes(const Settings *settings)
{
    return settings->max_event_size_bytes ? settings->max_event_size_bytes : LARGEST_EVENT;
}

static void find_tenants(Group *group);

static void answer(Publication *item, const Error *error)
{
    item->result->error = error;
    item->step = ANSWERED;
    report_event_answered(item->group->arena, item->request, &item->submission.event, item->result);
}

/* Storing. */

static void count_unmatched(Publisher *publisher, const Event *event, const char *reason)
{
    int64_t total = ++publisher->unmatched_count;
    if (log_throttle_allows(&publisher->unmatched_log, 1))
        log_info("event matched no destination", LOG_STR("tenant_id", event->tenant_id),
                 LOG_STR("topic", event->topic), LOG_TEXT("reason", reason),
                 LOG_INT("unmatched_total", total));
}

static void on_pause_over(Timer *timer)
{
    op_complete(CONTAINER_OF(timer, Group, timer)->done);
}

static void end_round(Group *group)
{
    EACH_AT(item, group, TO_MATCH)
    {
        group->is_rematch = true;
        find_tenants(group);
        return;
    }
    if (group->count > 1)
        engine_end_batch(group->publisher->engine);
    if (!group->pause) {
        op_complete(group->done);
        return;
    }
    timer_init(&group->timer, group->op.home, on_pause_over);
    timer_start(&group->timer, group->pause);
}

static void on_stored(Op *op)
{
    Publication *item = CONTAINER_OF(op, Publication, op);
    Group *group = item->group;
    Publisher *publisher = group->publisher;
    const Accept *accept = &item->accept;
    const Event *event = &item->submission.event;
    bool committed = accept->change.committed;
    if (committed)
        catalog_check(publisher->catalog, &accept->change);
    if (committed && accept_adds_event(accept)) {
        Micros pause =
            engine_offer(publisher->engine, item->shared, accept, item->epoch, group->count);
        group->pause = MAX(group->pause, pause);
    }
    event_release(item->shared);
    quotas_settle(publisher->quotas, event->tenant_id, item->quota_taken);

    item->result->duplicate = accept->duplicate;
    if (committed && accept_is_stale(accept)) {
        item->step = TO_MATCH;
    } else {
        answer(item, committed ? NULL : &store_unavailable);
        if (committed && item->result->unmatched_reason && !item->request->is_dry_run)
            count_unmatched(publisher, event, item->result->unmatched_reason);
    }
    if (--group->awaited == 0)
        end_round(group);
}

/* On the loop. */
static void store_all(Op *op)
{
    Group *group = CONTAINER_OF(op, Group, op);
    for (size_t i = 0; i < group->count; i++) {
        tenant_release(group->items[i].load.tenant);
        group->items[i].load.tenant = NULL;
    }
    EACH_AT(item, group, TO_STORE)
    {
        group->awaited++;
        item->op.resume = on_stored;
        store_submit(group->publisher->store, &item->accept.change, &item->op);
    }
    if (group->awaited == 0)
        end_round(group);
}

/* Matching. */

static Micros unique_since(const Publication *item, const Audience *audience)
{
    int64_t ttl = item->group->publisher->settings->publish_idempotency_key_ttl;
    if (!item->has_own_id || audience->enabled.count == 0)
        return TIME_NEVER;
    return ttl ? item->submission.event.accepted_at - SECONDS(ttl) : TIME_NONE;
}

static Placement *place(const Publication *item, const Tenant *tenant, Recipients recipients)
{
    Publisher *publisher = item->group->publisher;
    const Event *event = &item->submission.event;
    bool is_for_now =
        event->deliver_at <= event->accepted_at && engine_takes_offers(publisher->engine);
    Placement *placements = ARENA_ARRAY(item->group->arena, Placement, recipients.count);
    for (size_t i = 0; i < recipients.count; i++) {
        const Destination *destination = recipients.destinations[i];
        placements[i] = (Placement){
            .lane = destination->lane,
            .may_hold = is_for_now && !terms_of(publisher->settings, tenant, destination).is_gated};
    }
    return placements;
}

/* Even an event that is not kept goes to the store, which says whether the match was current. */
static void prepare_accept(Publication *item, const Tenant *tenant, const Audience *audience)
{
    Group *group = item->group;
    Event *event = &item->submission.event;
    event->matched_ids = audience->enabled.ids;
    event->skipped_ids = audience->disabled.count ? audience->disabled.ids : (Str){0};
    event->lanes = audience->lanes;
    bool is_kept =
        !item->request->is_dry_run && (audience->enabled.count || audience->disabled.count ||
                                       group->publisher->settings->store_unmatched_events);
    item->shared = is_kept ? event_share(event) : NULL;
    item->epoch = tenant->epoch;
    item->step = TO_STORE;
    item->accept = (Accept){
        .change.kind = CHANGE_ACCEPT,
        .event = is_kept ? &item->shared->event : event,
        .placements = place(item, tenant, audience->enabled),
        .count = is_kept ? audience->enabled.count : 0,
        .skipped_lanes = {audience->disabled.lanes, audience->disabled.count},
        /* A tenant read after the event arrived is new enough, whatever has happened since. */
        .matched_version = group->is_rematch ? VERSION_UNCHECKED : tenant->version,
        .only_check = !is_kept,
        .unique_since = unique_since(item, audience),
    };
}

/* With `steps` it is on the loop, and is false if it needs more of them, or would have to block. */
static bool match(Publication *item, int64_t *steps)
{
    Publisher *publisher = item->group->publisher;
    const Tenant *tenant = item->loader->load.tenant;
    if (!tenant) {
        answer(item, &store_unavailable);
        return true;
    }
    MatchRules rules = {.allow_wildcards = publisher->settings->topics_allow_wildcards,
                        .ignore_subscriptions = item->request->is_test,
                        .explain = item->request->is_dry_run};
    Audience audience = audience_of(item->group->arena, tenant, &item->submission, rules, steps);
    if (steps && *steps <= 0)
        return false;

    item->quota_taken = item->request->is_dry_run ? 0 : audience.enabled.count;
    QuotaAnswer quota = quotas_take(publisher->quotas, tenant, item->quota_taken, !steps);
    if (quota == QUOTA_MUST_COUNT)
        return false;
    item->result->destination_ids = audience.enabled.ids;
    item->result->unmatched_reason = audience.unmatched_reason;
    item->result->explanation = audience.explanation;
    if (quota == QUOTA_GRANTED)
        prepare_accept(item, tenant, &audience);
    else
        answer(item, quota == QUOTA_FULL ? &backlog_full : &store_unavailable);
    return true;
}

static void match_on_worker(Op *op)
{
    Group *group = CONTAINER_OF(op, Group, op);
    EACH_AT(item, group, TO_MATCH)
    match(item, NULL);
    op->resume = store_all;
    op_complete(op);
}

static void match_all(Group *group)
{
    int64_t steps = FILTER_STEPS_ON_LOOP + FURTHER_STEPS_PER_EVENT * ((int64_t)group->count - 1);
    EACH_AT(item, group, TO_MATCH)
    {
        if (match(item, &steps))
            continue;
        /* Filters are the tenant's to choose, and other tenants' publishes are waiting here. */
        group->op.resume = match_on_worker;
        pool_submit(group->publisher->matchers, &group->op);
        return;
    }
    store_all(&group->op);
}

/* Finding the tenants. */

static void on_tenant(Op *op)
{
    Group *group = CONTAINER_OF(op, Publication, op)->group;
    if (--group->awaited == 0)
        match_all(group);
}

/* One copy of each, or an event could be found stale while a later one with its key was not. */
static void find_tenants(Group *group)
{
    Map loaders = {0};
    EACH_AT(item, group, TO_MATCH)
    {
        Str id = item->submission.event.tenant_id;
        item->loader = MAP_FIND(&loaders, id, Publication, node);
        if (item->loader)
            continue;
        item->loader = item;
        if (group->count > 1)
            map_insert(&loaders, &item->node, id);
        item->op.resume = on_tenant;
        group->awaited += !catalog_get(group->publisher->catalog, id, &item->load, &item->op);
    }
    map_free(&loaders, NULL);
    if (group->awaited == 0)
        match_all(group);
}

/* Reading. */

static bool parse(Publication *item, Error *err)
{
    const Settings *settings = item->group->publisher->settings;
    const PublishRequest *request = item->request;
    if (request->json.len > publish_max_bytes(settings))
        return fail(err, ERR_TOO_LARGE, "the event is larger than MAX_EVENT_SIZE_BYTES (%zu)",
                    publish_max_bytes(settings));
    StrList topics = request->is_test ? (StrList){0} : settings->topics;
    return submission_parse(item->group->arena, topics, (JsonText){request->json, request->parsed},
                            &item->submission, err);
}

static void read_request(Publication *item)
{
    Publisher *publisher = item->group->publisher;
    Arena *arena = item->group->arena;
    Event *event = &item->submission.event;
    Error err = {0};
    if (!parse(item, &err)) {
        item->result->has_unlisted_topic = item->submission.has_unlisted_topic;
        answer(item, memcpy(ARENA_NEW(arena, Error), &err, sizeof err));
        return;
    }
    const IdSettings *ids = &publisher->settings->idgen;
    if (!event->id.len)
        event->id = item->request->default_id;
    item->has_own_id = event->id.len > 0;
    if (!item->has_own_id)
        event->id = id_generate(arena, ids->type, ids->event_prefix);
    item->result->id = event->id;
    report_event_read(arena, item->request, event);
    log_debug("event.received", LOG_STR("tenant_id", event->tenant_id),
              LOG_STR("event_id", event->id), LOG_STR("topic", event->topic));
    if (publisher->store->is_low_on_space && !item->request->is_dry_run)
        answer(item, &low_on_space);
}

void publish(Publisher *publisher, Arena *arena, const PublishRequest *requests, size_t count,
             PublishResult *results, Op *done)
{
    Group *group = arena_alloc(arena, sizeof *group);
    *group = (Group){.op.home = done->home,
                     .publisher = publisher,
                     .arena = arena,
                     .done = done,
                     .items = arena_alloc(arena, count * sizeof(Publication)),
                     .count = count};
    if (count > 1)
        engine_begin_batch(publisher->engine);
    for (size_t i = 0; i < count; i++) {
        results[i] = (PublishResult){0};
        group->items[i] = (Publication){
            .op.home = done->home, .group = group, .request = &requests[i], .result = &results[i]};
        read_request(&group->items[i]);
    }
    find_tenants(group);
}
