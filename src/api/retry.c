/* POST /retry: one more attempt at a delivery, whatever has become of it. */
#include "api/handlers.h"

#include "api/audit.h"
#include "model/limits.h"
#include "model/match.h"
#include "model/validate.h"

#define EVENTS_PER_QUERY 100

typedef struct {
    Str event_id, destination_id, tenant_id;
} RetryRequest;

static bool read_request(Call *call, RetryRequest *request, Error *err)
{
    if (!call_read_body(call, err) ||
        !json_read_str(call->body, "event_id", &request->event_id, err) ||
        !json_read_str(call->body, "destination_id", &request->destination_id, err) ||
        !json_read_str(call->body, "tenant_id", &request->tenant_id, err))
        return false;
    bool ok = validate_label("event_id", request->event_id, MAX_ID_BYTES, err) &&
              validate_label("tenant_id", request->tenant_id, MAX_ID_BYTES, err);
    if (request->event_id.len == 0)
        ok = fail_field(err, "event_id is required");
    if (request->destination_id.len == 0)
        ok = fail_field(err, "destination_id is required");
    return ok;
}

static bool was_meant_for(Arena *arena, const Event *event, Str destination_id)
{
    StrList matched = json_to_strlist(arena, json_parse_own(arena, event->matched_ids));
    StrList skipped = json_to_strlist(arena, json_parse_own(arena, event->skipped_ids));
    return str_list_has(matched, destination_id) || str_list_has(skipped, destination_id);
}

/* An id can recur, in every tenant and over time. This reads one page of the events that have it,
 * without their payloads, and moves the position past those that were not for the destination. */
static bool pass_other_events(Call *call, const LogQuery *query, Str destination_id,
                              Position *position, bool *found, Error *err)
{
    Arena scratch = {0};
    EventPage page;
    bool ok = store_list_events(call->services->store, query, &scratch, &page, err);
    for (size_t i = 0; ok && i < page.count && !*found; i++) {
        position->time = page.events[i].time;
        position->seq = page.events[i].seq;
        *found = was_meant_for(&scratch, &page.events[i], destination_id);
    }
    arena_release(&scratch);
    return ok && (*found || page.more || fail(err, ERR_NOT_FOUND, "event not found"));
}

/* The newest event with that id that was meant for that destination. */
static bool find_event(Call *call, const RetryRequest *request, Event *event, Error *err)
{
    Position position = {.id = request->event_id};
    LogQuery query = {
        .page.limit = EVENTS_PER_QUERY,
        .from = TIME_NONE,
        .until = TIME_NEVER,
        .ids = {&request->event_id, 1},
        .tenant_ids = call_tenant_scope(call, request->tenant_id),
    };
    for (bool found = false; !found; query.page.after = &position)
        if (!pass_other_events(call, &query, request->destination_id, &position, &found, err))
            return false;

    /* Reads that event again, with its payload, by starting just before it. */
    Seq seq = position.seq++;
    query.page.limit = 1;
    query.with_data = true;
    EventPage page;
    if (!store_list_events(call->services->store, &query, call->arena, &page, err))
        return false;
    if (page.count == 0 || page.events[0].seq != seq)
        return fail(err, ERR_NOT_FOUND, "event not found");
    *event = page.events[0];
    return true;
}

static bool still_matches(Call *call, const Event *event, const Destination *destination)
{
    Candidate candidate = {
        .event = event,
        .metadata = json_parse_own(call->arena, event->metadata),
        .data = json_parse_own(call->arena, event->data),
    };
    bool allow_wildcards = call->services->settings->topics_allow_wildcards;
    return match_destination(destination, &candidate, allow_wildcards) == MATCH_YES;
}

static bool request_retry(Call *call, const Event *event, const Destination *destination,
                          Error *err)
{
    if (!destination)
        return fail(err, ERR_NOT_FOUND, "destination not found");
    if (!check_destination_is_enabled(call, destination))
        return false;
    if (event_not_before(event) > clock_wall())
        return fail(err, ERR_BAD_REQUEST, "the event is scheduled, and is not due yet");
    if (!still_matches(call, event, destination))
        return fail(err, ERR_BAD_REQUEST, "destination does not match event");
    if (!engine_request_retry(call->services->engine, event, destination, err))
        return false;

    audit(call, "manual retry initiated", LOG_STR("event_id", event->id),
          LOG_STR("tenant_id", event->tenant_id), LOG_STR("destination_id", destination->id),
          LOG_STR("destination_type", destination->type));
    return call_reply_success(call, 202);
}

bool retry_delivery(Call *call, Error *err)
{
    RetryRequest request = {0};
    Event event;
    Tenant *tenant;
    if (!read_request(call, &request, err) || !find_event(call, &request, &event, err) ||
        !store_load_tenant(call->services->store, event.tenant_id, &tenant, err))
        return false;
    bool ok =
        request_retry(call, &event, tenant_find_destination(tenant, request.destination_id), err);
    tenant_release(tenant);
    return ok;
}
