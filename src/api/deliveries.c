/* Where the deliveries of an event or a destination stand, and why. */
#include "api/handlers.h"

#include "api/cursor.h"
#include "api/paging.h"
#include "api/views.h"
#include "deliver/terms.h"
#include "store/lane_listing.h"

typedef struct {
    const Event *event;
    const Tenant *tenant;
    const Settings *settings;
    Micros now;
} Context;

typedef struct {
    const char *reason; /* Or NULL, if it is only waiting for its time. */
    bool has_time;
} Wait;

static Wait wait_of(const Context *context, const DeliveryProgress *delivery)
{
    const Destination *destination = tenant_find_lane(context->tenant, delivery->lane);
    if (delivery->place == PLACE_HELD)
        return (Wait){"in_progress", true};
    if (!destination)
        return (Wait){REASON_DELETED.ptr, false};
    Terms terms = terms_of(context->settings, context->tenant, destination);
    if (terms.limits.is_paused)
        return (Wait){"paused", false};
    if (destination_is_disabled(destination))
        return (Wait){REASON_DISABLED.ptr, false};
    if (delivery->place == PLACE_BLOCKED)
        return (Wait){"earlier_event_with_same_ordering_key", false};
    if (delivery->due > context->now)
        return (Wait){NULL, true};
    if (terms.parked_at)
        return (Wait){"circuit_open", false};
    if (terms.is_gated)
        return (Wait){terms.limits.burst ? "rate_limit" : "max_concurrency", false};
    return (Wait){"backlog", true};
}

static void add_progress(JsonOut out, const Context *context, const DeliveryProgress *delivery)
{
    /* One that an import has put on hold brings its own reason. */
    bool is_waiting = delivery->fate == FATE_WAITING && !delivery->reason.len;
    Wait wait = is_waiting ? wait_of(context, delivery) : (Wait){0};
    Str reason = wait.reason ? str_from(wait.reason) : delivery->reason;
    DeliveryState state = delivery_state_of(delivery->fate, delivery->attempts,
                                            event_not_before(context->event) > context->now);
    json_add_str(out, "destination_id", delivery->destination_id);
    json_add_text(out, "state", delivery_state_name(state));
    if (reason.len)
        json_add_str(out, "reason", reason);
    else
        json_add_null(out, "reason");
    json_add_time(out, "next_attempt_at", wait.has_time ? delivery->due : TIME_NONE);
}

static bool describe_deliveries(Call *call, const Event *event, const Tenant *tenant, Error *err)
{
    Store *store = call->services->store;
    DeliveryProgress *deliveries;
    size_t count;
    if (!progress_of_event(store, event, call->arena, &deliveries, &count, err))
        return false;

    Context context = {event, tenant, call->services->settings, clock_wall()};
    JsonOut body = json_new_object(call->arena);
    JsonOut list = json_add_array(body, "deliveries");
    for (size_t i = 0; i < count; i++) {
        const Attempt *last;
        if (!progress_last_attempt(store, event, &deliveries[i], call->arena, &last, err))
            return false;
        JsonOut out = json_add_object(list, NULL);
        add_progress(out, &context, &deliveries[i]);
        json_add_int(out, "attempts", last ? last->number : 0);
        json_add_raw(out, "last_attempt",
                     last ? view_attempt(call->arena, last, NULL, (Str){0}) : STR("null"));
    }
    return call_reply(call, 200, json_write(body));
}

bool list_deliveries(Call *call, Error *err)
{
    Event event;
    Tenant *tenant;
    if (!find_named_event(call, false, &event, err) ||
        !store_load_tenant(call->services->store, event.tenant_id, &tenant, err))
        return false;
    bool ok = describe_deliveries(call, &event, tenant, err);
    tenant_release(tenant);
    return ok;
}

bool summarize_deliveries(Call *call, const Event *event, Arena *arena, Str *json, Error *err)
{
    Store *store = call->services->store;
    DeliveryProgress *deliveries;
    size_t count;
    Tenant *loaded = NULL;
    if (!progress_of_event(store, event, arena, &deliveries, &count, err) ||
        (!call->tenant && !store_load_tenant(store, event->tenant_id, &loaded, err)))
        return false;
    Context context = {event, loaded ? loaded : call->tenant, call->services->settings,
                       clock_wall()};
    JsonOut list = json_new_array(arena);
    for (size_t i = 0; i < count; i++)
        add_progress(json_add_object(list, NULL), &context, &deliveries[i]);
    *json = json_write(list);
    tenant_release(loaded);
    return true;
}

/* Those of one destination. */

static bool read_fate(Call *call, Fate *fate)
{
    static const struct {
        Str state;
        Fate fate;
    } states[] = {
        {STR_INIT(""), FATE_WAITING},
        {STR_INIT("pending"), FATE_WAITING},
        {STR_INIT("failed"), FATE_FAILED},
        {STR_INIT("skipped"), FATE_SKIPPED},
        {STR_INIT("cancelled"), FATE_CANCELLED},
    };
    for (size_t i = 0; i < COUNT_OF(states); i++) {
        *fate = states[i].fate;
        if (str_eq(query_get(call->query, "state"), states[i].state))
            return true;
    }
    call_refuse_parameter(call, "state", "must be one of: [pending failed skipped cancelled]");
    return false;
}

static void add_listed(Call *call, JsonOut out, const ListedDelivery *item)
{
    JsonOut event = json_add_object(out, "event");
    json_add_str(event, "id", item->event.id);
    json_add_str(event, "topic", item->event.topic);
    json_add_time(event, "time", item->event.time);
    Context context = {&item->event, call->tenant, call->services->settings, clock_wall()};
    add_progress(out, &context, &item->progress);
    json_add_int(out, "attempts", item->progress.attempts);
}

bool list_destination_deliveries(Call *call, Error *err)
{
    static const ListKind kind = {"delivery", "", .default_limit = 100, .max_limit = 1000};
    Destination destination;
    Page asked;
    Fate fate;
    if (!find_named_destination(call, &destination, err) || !read_fate(call, &fate) ||
        !page_open(call, &kind, &asked, err))
        return false;
    if (asked.backwards || asked.request.ascending)
        return fail(err, ERR_BAD_REQUEST, "this list has one order, and only a 'next' cursor");

    LaneQuery query = {destination.lane, fate, asked.request.after, asked.request.limit};
    LanePage page;
    if (!lane_listing_read(call->services->store, &query, call->arena, &page, err))
        return false;
    JsonOut body = json_new_object(call->arena);
    JsonOut models = json_add_array(body, "models");
    for (size_t i = 0; i < page.count; i++) {
        page.items[i].progress.destination_id = destination.id;
        add_listed(call, json_add_object(models, NULL), &page.items[i]);
    }
    JsonOut pagination = json_add_object(body, "pagination");
    json_add_int(pagination, "limit", (int64_t)query.limit);
    if (page.more)
        json_add_str(pagination, "next", cursor_encode(call->arena, kind.name, page.next));
    else
        json_add_null(pagination, "next");
    return call_reply(call, 200, json_write(body));
}
