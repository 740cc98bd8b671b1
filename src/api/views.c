#include "api/views.h"

#include "base/encoding.h"

static void add_map_if_any(JsonOut out, const char *key, StrMap map)
{
    if (map.count)
        json_add_strmap(out, key, map);
}

static void add_str_if_any(JsonOut out, const char *key, Str text)
{
    if (text.len)
        json_add_str(out, key, text);
}

static void add_raw_if_any(JsonOut out, const char *key, Str json)
{
    if (json.len && !str_eq(json, STR("{}")) && !str_eq(json, STR("[]")))
        json_add_raw(out, key, json);
}

static void add_controls(JsonOut out, const Controls *controls)
{
    DeliveryPolicy policy =
        delivery_policy_inherit(controls->by_tenant.policy, &controls->by_operator.policy);
    if (!delivery_policy_is_empty(&policy))
        delivery_policy_write(json_add_object(out, "delivery_policy"), &policy);
    if (!controls_paused_at(controls))
        return;
    json_add_time(out, "paused_at", controls_paused_at(controls));
    json_add_text(out, "paused_by", controls->by_operator.paused_at ? "operator" : "tenant");
}

Str view_tenant(Arena *arena, const Tenant *tenant)
{
    JsonOut out = json_new_object(arena);
    json_add_str(out, "id", tenant->id);
    json_add_int(out, "destinations_count", (int64_t)tenant->destination_count);
    json_add_strlist(out, "topics", tenant_topics(arena, tenant));
    add_map_if_any(out, "metadata", tenant->metadata);
    json_add_time(out, "created_at", tenant->created_at);
    json_add_time(out, "updated_at", tenant->updated_at);
    add_controls(out, controls_or_none(tenant->controls));
    return json_write(out);
}

Str view_destination(Arena *arena, const Registry *registry, const Destination *destination,
                     Disclosure disclosure, Str health)
{
    DestinationView view = registry_view(registry, arena, destination);
    JsonOut out = json_new_object(arena);
    json_add_str(out, "id", destination->id);
    json_add_str(out, "tenant_id", destination->tenant_id);
    json_add_str(out, "type", destination->type);
    json_add_strlist(out, "topics", destination->topics);
    add_raw_if_any(out, "filter", json_text(arena, destination->filter));
    json_add_strmap(out, "config", view.config);
    /* Empty rather than absent, because the official SDKs require the field. */
    json_add_strmap(out, "credentials",
                    disclosure == WITH_CREDENTIALS ? view.credentials : (StrMap){0});
    add_map_if_any(out, "delivery_metadata", destination->delivery_metadata);
    add_map_if_any(out, "metadata", destination->metadata);
    json_add_time(out, "created_at", destination->created_at);
    json_add_time(out, "updated_at", destination->updated_at);
    json_add_time(out, "disabled_at", destination->disabled_at);
    json_add_str(out, "target", view.target);
    add_str_if_any(out, "target_url", view.target_url);
    add_controls(out, controls_or_none(destination->controls));
    add_raw_if_any(out, "health", health);
    return json_write(out);
}

Str view_health(Arena *arena, const LaneProgress *progress, const Terms *terms)
{
    LaneState state = progress->state;
    lane_renew(&state, &terms->limits);
    JsonOut out = json_new_object(arena);
    json_add_int(out, "backlog", progress->backlog);
    json_add_bool(out, "backlog_truncated", progress->backlog >= MOST_COUNTED_PER_LANE);
    json_add_time(out, "oldest_waiting_at", progress->oldest_accepted_at);
    json_add_time(out, "last_success_at", progress->last_success_at);
    json_add_int(out, "consecutive_failures", state.failures);
    json_add_bool(out, "paused", terms->limits.is_paused);
    json_add_text(out, "circuit_breaker",
                  !terms->limits.breaker_failures ? "off"
                  : terms->parked_at              ? "open"
                                                  : "closed");
    if (terms->parked_at) {
        json_add_time(out, "parked_at", terms->parked_at);
        json_add_time(out, "next_probe_at", state.probe_at ? state.probe_at : TIME_NONE);
    }
    return json_write(out);
}

typedef enum { WITH_DESTINATIONS, WITHOUT_DESTINATIONS } EventDetail;

static void fill_event(JsonOut out, const Event *event, EventDetail detail)
{
    json_add_str(out, "id", event->id);
    json_add_str(out, "tenant_id", event->tenant_id);
    if (detail == WITH_DESTINATIONS) {
        json_add_raw(out, "matched_destination_ids", event->matched_ids);
        add_raw_if_any(out, "skipped_destination_ids", event->skipped_ids);
    }
    json_add_str(out, "topic", event->topic);
    json_add_time(out, "time", event->time);
    json_add_bool(out, "eligible_for_retry", event->eligible_for_retry);
    add_str_if_any(out, "ordering_key", event->ordering_key);
    if (event->deliver_at > event->accepted_at)
        json_add_time(out, "deliver_at", event->deliver_at);
    add_raw_if_any(out, "metadata", event->metadata);
    if (event->data.len)
        json_add_raw(out, "data", event->data);
}

Str view_event(Arena *arena, const Event *event, Str deliveries)
{
    JsonOut out = json_new_object(arena);
    fill_event(out, event, WITH_DESTINATIONS);
    if (deliveries.len)
        json_add_raw(out, "deliveries", deliveries);
    return json_write(out);
}

Str view_attempt(Arena *arena, const Attempt *attempt, const Event *event, Str destination)
{
    JsonOut out = json_new_object(arena);
    json_add_str(out, "id", attempt->id);
    json_add_str(out, "tenant_id", attempt->tenant_id);
    json_add_text(out, "status", attempt->succeeded ? "success" : "failed");
    json_add_time(out, "time", attempt->time);
    add_str_if_any(out, "code", attempt->code);
    if (!attempt->succeeded)
        add_str_if_any(out, "cause", attempt->cause);
    add_raw_if_any(out, "response_data", attempt->response_data);
    if (attempt->latency_ms >= 0) /* An imported one may have none. */
        json_add_int(out, "latency_ms", attempt->latency_ms);
    else
        json_add_null(out, "latency_ms");
    json_add_int(out, "attempt_number", attempt->number);
    json_add_bool(out, "manual", attempt->manual);
    json_add_str(out, "destination_type", attempt->destination_type);
    json_add_str(out, "event_id", attempt->event_id);
    json_add_str(out, "destination_id", attempt->destination_id);
    if (event)
        fill_event(json_add_object(out, "event"), event, WITHOUT_DESTINATIONS);
    add_raw_if_any(out, "destination", destination);
    return json_write(out);
}

static Str quote(Arena *arena, Str text)
{
    yyjson_mut_val value = {0};
    yyjson_mut_set_strn(&value, text.ptr, text.len);
    yyjson_alc allocator = json_allocator(arena);
    Str json;
    json.ptr = must(yyjson_mut_val_write_opts(&value, YYJSON_WRITE_ALLOW_INVALID_UNICODE,
                                              &allocator, &json.len, NULL));
    return json;
}

/* Joined by hand, since a JsonOut would be the request's largest allocation. */
Str view_publish_result(Arena *arena, const PublishResult *result)
{
    Str ending = STR("}");
    if (result->unmatched_reason)
        ending = ARENA_CONCAT(arena, STR(",\"unmatched_reason\":\""),
                              str_from(result->unmatched_reason), STR("\"}"));
    if (result->explanation.len)
        return ARENA_CONCAT(arena, STR("{\"dry_run\":true,\"destination_ids\":"),
                            result->destination_ids, STR(",\"destinations\":"), result->explanation,
                            ending);
    return ARENA_CONCAT(arena, STR("{\"id\":"), quote(arena, result->id), STR(",\"duplicate\":"),
                        result->duplicate ? STR("true") : STR("false"),
                        STR(",\"destination_ids\":"), result->destination_ids, ending);
}

Str view_dead_letter(Arena *arena, const DeadLetter *letter)
{
    JsonOut out = json_new_object(arena);
    json_add_str(out, "id", letter->id);
    json_add_time(out, "created_at", letter->created_at);
    json_add_time(out, "updated_at", letter->updated_at);
    json_add_text(out, "status", letter->is_final ? "dead" : "redelivering");
    json_add_str(out, "reason", letter->reason);
    json_add_str(out, "error", letter->error);
    json_add_str(out, "source", letter->source);
    add_str_if_any(out, "message_id", letter->message_id);
    json_add_raw(out, "attributes", letter->attributes);
    json_add_int(out, "size", (int64_t)letter->size);
    if (letter->body.len == letter->size && str_is_utf8(letter->body))
        json_add_str(out, "body", letter->body);
    else if (letter->body.len == letter->size)
        json_add_str(out, "body_base64", base64_encode(arena, letter->body));
    return json_write(out);
}
