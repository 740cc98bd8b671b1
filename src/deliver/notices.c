#include "deliver/notices.h"

#include "destinations/sinks.h"

bool notices_are_on(const Settings *settings)
{
    return settings->operator_events.topics.count && sink_is_set_up(&settings->operator_events);
}

bool notice_is_wanted(const Settings *settings, const char *topic)
{
    StrList topics = settings->operator_events.topics;
    return notices_are_on(settings) &&
           (str_list_has(topics, STR("*")) || str_list_has(topics, str_from(topic)));
}

Event notice_new(Arena *arena, const Settings *settings, const char *topic, Str tenant_id, Str data)
{
    Micros now = clock_wall();
    Str id = id_generate(arena, settings->idgen.type, STR(""));
    JsonOut envelope = json_new_object(arena);
    json_add_str(envelope, "id", id);
    json_add_text(envelope, "topic", topic);
    json_add_time(envelope, "time", now);
    if (settings->deployment_id.len)
        json_add_str(envelope, "deployment_id", settings->deployment_id);
    if (tenant_id.len)
        json_add_str(envelope, "tenant_id", tenant_id);
    json_add_raw(envelope, "data", data);
    return (Event){
        .id = id,
        .topic = str_from(topic),
        .time = now,
        .accepted_at = now,
        .deliver_at = now,
        .eligible_for_retry = true,
        .matched_ids = STR("[]"),
        .metadata = notice_metadata(arena, tenant_id),
        .data = json_write(envelope),
    };
}

Profile notice_profile(Arena *arena, const Registry *registry, const Destination *destination)
{
    return (Profile){
        .topics = json_from_strlist(arena, destination->topics),
        .config = json_from_strmap(arena, registry_discreet_config(registry, arena, destination)),
        .created_at = destination->created_at,
    };
}

/* Attempts. */

static void add_json_or(JsonOut out, const char *key, Str json, Str if_empty)
{
    json_add_raw(out, key, json.len ? json : if_empty);
}

static void add_event(JsonOut out, const Event *event, const Attempt *attempt)
{
    json_add_str(out, "id", event->id);
    json_add_str(out, "tenant_id", event->tenant_id);
    json_add_str(out, "destination_id", attempt->destination_id);
    json_add_raw(out, "matched_destination_ids", event->matched_ids);
    json_add_str(out, "topic", event->topic);
    json_add_bool(out, "eligible_for_retry", event->eligible_for_retry);
    json_add_time(out, "time", event->time);
    add_json_or(out, "metadata", event->metadata, STR("{}"));
    json_add_raw(out, "data", event->data);
}

static void add_attempt(JsonOut out, const Attempt *attempt)
{
    json_add_str(out, "id", attempt->id);
    json_add_str(out, "tenant_id", attempt->tenant_id);
    json_add_str(out, "event_id", attempt->event_id);
    json_add_str(out, "destination_id", attempt->destination_id);
    json_add_str(out, "destination_type", attempt->destination_type);
    json_add_int(out, "attempt_number", attempt->number);
    json_add_bool(out, "manual", attempt->manual);
    json_add_text(out, "status", attempt->succeeded ? "success" : "failed");
    json_add_time(out, "time", attempt->time);
    json_add_str(out, "code", attempt->code);
    if (attempt->cause.len)
        json_add_str(out, "cause", attempt->cause);
    add_json_or(out, "response_data", attempt->response_data, STR("null"));
}

static void add_destination(JsonOut out, const Occasion *occasion)
{
    const Attempt *attempt = occasion->attempt;
    json_add_str(out, "id", attempt->destination_id);
    json_add_str(out, "tenant_id", attempt->tenant_id);
    json_add_str(out, "type", attempt->destination_type);
    json_add_raw(out, "topics", occasion->destination.topics);
    json_add_raw(out, "config", occasion->destination.config);
    json_add_time(out, "created_at", occasion->destination.created_at);
    json_add_time(out, "disabled_at", occasion->disabled_for.len ? attempt->time : TIME_NONE);
}

static void add_streak(JsonOut data, const Settings *settings, const Occasion *occasion)
{
    JsonOut streak = json_add_object(data, "consecutive_failures");
    json_add_int(streak, "current", occasion->alerts.failures);
    json_add_int(streak, "max", settings->alerts.consecutive_failure_count);
    json_add_int(streak, "threshold", occasion->alerts.percent);
}

static void add_disabling(JsonOut data, const Settings *settings, const Occasion *occasion)
{
    (void)settings;
    json_add_time(data, "disabled_at", occasion->attempt->time);
    json_add_str(data, "reason", occasion->disabled_for);
}

size_t notices_for_attempt(Arena *arena, const Settings *settings, const Occasion *occasion,
                           Event **notices)
{
    const Attempt *attempt = occasion->attempt;
    const Alerts *alerts = &occasion->alerts;
    const struct {
        const char *topic;
        bool applies;
        void (*add_more)(JsonOut data, const Settings *settings, const Occasion *occasion);
    } kinds[] = {
        {attempt->succeeded ? "attempt.success" : "attempt.failed", true, NULL},
        {"alert.destination.consecutive_failure", alerts->percent > 0, add_streak},
        {"alert.destination.disabled", occasion->disabled_for.len > 0, add_disabling},
        {"alert.destination.recovered", alerts->has_recovered, NULL},
        {"alert.attempt.exhausted_retries", alerts->has_exhausted_retries, NULL},
    };
    size_t count = 0;
    *notices = NULL;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (!kinds[i].applies || !notice_is_wanted(settings, kinds[i].topic))
            continue;
        JsonOut data = json_new_object(arena);
        json_add_str(data, "tenant_id", attempt->tenant_id);
        add_event(json_add_object(data, "event"), occasion->event, attempt);
        add_attempt(json_add_object(data, "attempt"), attempt);
        add_destination(json_add_object(data, "destination"), occasion);
        if (kinds[i].add_more)
            kinds[i].add_more(data, settings, occasion);
        ARENA_APPEND(
            arena, *notices, count,
            notice_new(arena, settings, kinds[i].topic, attempt->tenant_id, json_write(data)));
    }
    return count;
}

/* Subscriptions. */

const Event *notice_for_subscription(Arena *arena, const Settings *settings, const Tenant *before,
                                     const Tenant *after)
{
    static const char topic[] = "tenant.subscription.updated";
    if (!notice_is_wanted(settings, topic))
        return NULL;
    Str topics = json_from_strlist(arena, tenant_topics(arena, after));
    Str previous_topics = json_from_strlist(arena, tenant_topics(arena, before));
    if (str_eq(topics, previous_topics) && after->destination_count == before->destination_count)
        return NULL;

    JsonOut data = json_new_object(arena);
    json_add_str(data, "tenant_id", after->id);
    json_add_raw(data, "topics", topics);
    json_add_raw(data, "previous_topics", previous_topics);
    json_add_int(data, "destinations_count", (int64_t)after->destination_count);
    json_add_int(data, "previous_destinations_count", (int64_t)before->destination_count);
    Event *notice = ARENA_NEW(arena, Event);
    *notice = notice_new(arena, settings, topic, after->id, json_write(data));
    return notice;
}
