#include "publish/submission.h"

#include "base/json_writer.h"
#include "model/limits.h"
#include "model/validate.h"

/* What Go publishers send for a time that they never set. */
#define GO_ZERO_TIME SECONDS(-62135596800)

static bool read_fields(Json *root, Submission *out, Error *err)
{
    Event *event = &out->event;
    out->metadata = json_field(root, "metadata");
    out->data = json_field(root, "data");
    if (!yyjson_is_obj(root))
        return json_fail_type(err, "the event", "an object");
    return json_read_str(root, "id", &event->id, err) &&
           json_read_str(root, "tenant_id", &event->tenant_id, err) &&
           json_read_str(root, "topic", &event->topic, err) &&
           json_read_str(root, "destination_id", &out->destination_id, err) &&
           json_read_str(root, "ordering_key", &event->ordering_key, err) &&
           json_read_bool(root, "eligible_for_retry", &event->eligible_for_retry, err) &&
           json_read_time(root, "time", &event->time, err);
}

static bool check_required(const Submission *submission, Error *err)
{
    bool ok = true;
    if (submission->event.tenant_id.len == 0)
        ok = fail_field(err, "tenant_id is required");
    if (!submission->data)
        ok = fail_field(err, "data is required");
    else if (!yyjson_is_obj(submission->data))
        ok = fail_field(err, "data must be a valid JSON object");
    return ok;
}

static bool check_topic(StrList topics, Submission *submission, Error *err)
{
    Str topic = submission->event.topic;
    if (topics.count == 0 || str_eq(topic, STR("*")) || str_list_has(topics, topic))
        return validate_label("topic", topic, MAX_TOPIC_BYTES, err);
    submission->has_unlisted_topic = topic.len > 0;
    return fail_field(err, topic.len ? "topic is invalid" : "topic is required");
}

static bool read_delay(Json *delay, Event *event, Error *err)
{
    double seconds = json_number(delay);
    if (!json_is_number(delay) || seconds < 0)
        return fail_field(err, "delay_seconds must be a number, and not negative");
    double past_the_limit = (MAX_DELAY_DAYS + 1) * 86400.0;
    event->deliver_at += (Micros)(MIN(seconds, past_the_limit) * SECONDS(1));
    return true;
}

static bool read_schedule(Json *root, Event *event, Error *err)
{
    Json *delay = json_field(root, "delay_seconds");
    bool has_delay = !json_is_absent(delay),
         has_time = !json_is_absent(json_field(root, "deliver_at"));
    const char *name = has_delay ? "delay_seconds" : "deliver_at";
    if (!has_delay && !has_time)
        return true;
    if (has_delay && has_time)
        return fail_field(err, "deliver_at and delay_seconds cannot both be given");
    if (event->ordering_key.len)
        return fail_field(err, "%s cannot be given with ordering_key", name);
    if (has_delay ? !read_delay(delay, event, err)
                  : !json_read_time(root, name, &event->deliver_at, err))
        return false;
    event->deliver_at = MAX(event->deliver_at, event->accepted_at);
    return event->deliver_at - event->accepted_at <= HOURS(24 * MAX_DELAY_DAYS) ||
           fail_field(err, "%s may be at most %d days ahead", name, MAX_DELAY_DAYS);
}

static bool read_metadata(Arena *arena, Submission *submission, Error *err)
{
    StrMap map = {0};
    if (!read_string_map(arena, "metadata", submission->metadata, MAP_STRICT, &map, err) ||
        !validate_header_map("metadata", map, err))
        return false;
    if (map.count)
        submission->event.metadata = json_from_strmap(arena, map);
    else
        submission->metadata = NULL;
    return true;
}

bool submission_parse(Arena *arena, StrList topics, JsonText json, Submission *out, Error *err)
{
    Micros now = clock_wall();
    *out = (Submission){
        .event = {.time = now, .accepted_at = now, .deliver_at = now, .eligible_for_retry = true}};
    Event *event = &out->event;
    Json *root = json.root;
    if ((!root && !json_parse(arena, json.text, &root, err)) || !read_fields(root, out, err) ||
        !read_metadata(arena, out, err) || !check_required(out, err) ||
        !validate_label("id", event->id, MAX_ID_BYTES, err) ||
        !validate_label("tenant_id", event->tenant_id, MAX_ID_BYTES, err) ||
        !validate_label("ordering_key", event->ordering_key, MAX_ORDERING_KEY_BYTES, err) ||
        !read_schedule(root, event, err) || !check_topic(topics, out, err))
        return false;

    if (event->time == GO_ZERO_TIME)
        event->time = now;
    event->data = json_field_source(root, json.text, "data");
    return true;
}
