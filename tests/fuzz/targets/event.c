/* An event as it is published. */
#include "target.h"

#include "model/limits.h"
#include "publish/submission.h"

FUZZ_SEEDS(
    STR_INIT("{\"tenant_id\":\"t\",\"data\":{}}"),
    STR_INIT("{\"id\":\"e\",\"tenant_id\":\"t\",\"topic\":\"a.b\",\"ordering_key\":\"k\","
             "\"time\":\"2024-02-29T09:30:00.5+01:00\",\"eligible_for_retry\":false,"
             "\"metadata\":{\"b\":\"\\u00e9\",\"a\":\"\"},\"data\":{\"n\":[1.50,-0,\"\\\"}\"]}}"),
    STR_INIT("\xef\xbb\xbf { \"data\":1, \"d\\u0061TA\" : { \"a\" : null } ,\n"
             "\"Tenant_ID\":\"t\", \"delay_seconds\":1.5e3, \"destination_id\":\"d\" } "),
    STR_INIT("{\"tenant_id\":\"t\",\"deliver_at\":\"2020-01-01T00:00:00Z\",\"data\":{\"\":{}}}"));

static bool is_label(Str text, size_t max_bytes)
{
    return is_text(text) && !str_has_control(text) && text.len <= max_bytes;
}

bool fuzz_target(Arena *arena, Str input)
{
    Submission submission;
    Error err = {0};
    if (!submission_parse(arena, (StrList){0}, (JsonText){.text = input}, &submission, &err))
        return REFUSED(err);

    const Event *event = &submission.event;
    HOLDS(event->tenant_id.len && is_label(event->tenant_id, MAX_ID_BYTES));
    HOLDS(is_label(event->id, MAX_ID_BYTES) && is_label(event->topic, MAX_TOPIC_BYTES));
    HOLDS(is_label(event->ordering_key, MAX_ORDERING_KEY_BYTES));
    Micros delay = event->deliver_at - event->accepted_at;
    HOLDS(delay >= 0 && delay <= HOURS(24 * MAX_DELAY_DAYS));

    /* What receivers get is the very value that filters saw. */
    HOLDS(lies_within(event->data, input));
    HOLDS(str_starts_with(event->data, STR("{")) && str_ends_with(event->data, STR("}")));
    Json *delivered = json_parse_own(arena, event->data);
    HOLDS(delivered && str_eq(json_text(arena, delivered), json_text(arena, submission.data)));

    Json *metadata = json_parse_own(arena, event->metadata);
    HOLDS(!metadata == !submission.metadata);
    JSON_EACH_MEMBER(key, value, metadata)
        HOLDS(!str_has_control(json_str(key)) && !str_has_control(json_str(value)));
    return true;
}
