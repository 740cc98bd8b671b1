/* A selector that is mistyped, null or empty would select more than was meant, so it is refused. */
#include "api/selectors.h"

#include "api/time_range.h"
#include "model/limits.h"
#include "model/validate.h"

#define MAX_LIST_ITEMS 100

static bool check_keys(Json *body, Error *err)
{
    static const Str known[] = {STR_INIT("tenant_id"), STR_INIT("destination_id"),
                                STR_INIT("time"),      STR_INIT("topics"),
                                STR_INIT("states"),    STR_INIT("dry_run")};
    JSON_EACH_MEMBER(key, value, body) {
        if (!str_list_has((StrList){known, COUNT_OF(known)}, json_str(key)))
            return fail_field(err, "%s is unknown", json_str(key).ptr);
        if (yyjson_is_null(value))
            return fail_field(err, "%s must not be null", json_str(key).ptr);
    }
    return true;
}

static bool read_id(Json *body, const char *name, Str *id, Error *err)
{
    if (!json_read_str(body, name, id, err) || !validate_label(name, *id, MAX_ID_BYTES, err))
        return false;
    return !id->ptr || id->len || fail_field(err, "%s must not be empty", name);
}

static bool read_ids(Call *call, JobKind kind, Selection *selection, Error *err)
{
    if (!read_id(call->body, "tenant_id", &selection->tenant_id, err) ||
        !read_id(call->body, "destination_id", &selection->destination_id, err))
        return false;
    if (!call->by_admin && selection->tenant_id.len &&
        !str_eq(selection->tenant_id, call->tenant_id))
        return fail(err, ERR_FORBIDDEN, "tenant_id does not match authenticated tenant");
    if (!call->by_admin)
        selection->tenant_id = call->tenant_id;
    return selection->tenant_id.len ||
           (kind == JOB_CANCELLATION && !selection->destination_id.len) ||
           fail_field(err, "tenant_id is required");
}

static bool read_time(Call *call, Selection *selection, Error *err)
{
    Json *range = json_field(call->body, "time");
    if (range && yyjson_obj_size(range) == 0)
        return fail_field(err, "time must be an object with at least one of gte, gt, lte and lt");
    JSON_EACH_MEMBER(key, value, range)
        if (!time_range_narrow(call->arena, json_str(key), json_str(value), &selection->from,
                               &selection->until))
            return fail_field(
                err, "time.%s must be one of gte, gt, lte and lt, with an RFC 3339 time or a date",
                json_str(key).ptr);
    return selection->from <= selection->until || fail_field(err, "time ends before it starts");
}

static bool read_list(Call *call, const char *name, StrList *list, Error *err)
{
    Json *array = json_field(call->body, name);
    *list = json_to_strlist(call->arena, array);
    return !array ||
           (list->count && list->count <= MAX_LIST_ITEMS && !str_list_has(*list, STR(""))) ||
           fail_field(err, "%s must be a list of 1 to %d names", name, MAX_LIST_ITEMS);
}

static bool read_topics(Call *call, StrList *topics, Error *err)
{
    bool ok = read_list(call, "topics", topics, err);
    for (size_t i = 0; ok && i < topics->count; i++)
        ok = validate_label("topics", topics->items[i], MAX_TOPIC_BYTES, err);
    return ok;
}

static bool read_states(Call *call, JobKind kind, Selection *selection, Error *err)
{
    bool is_replay = kind == JOB_REPLAY;
    StrList names;
    if (!read_list(call, "states", &names, err))
        return false;
    if (!names.count)
        selection->states =
            is_replay ? STATE_BIT(STATE_FAILED) | STATE_BIT(STATE_SKIPPED) : UNFINISHED_STATES;
    for (size_t i = 0; i < names.count; i++) {
        DeliveryState state = 0;
        while (state < STATE_COUNT && !str_eq(names.items[i], str_from(delivery_state_name(state))))
            state++;
        if (state == STATE_COUNT || is_replay == !!(STATE_BIT(state) & UNFINISHED_STATES))
            return fail_field(err, "states may hold only %s",
                              is_replay ? "failed, skipped, cancelled and delivered"
                                        : "queued, scheduled and retrying");
        selection->states |= STATE_BIT(state);
    }
    return true;
}

bool selectors_read(Call *call, JobKind kind, Selection *selection, Error *err)
{
    *selection = (Selection){.from = TIME_NONE, .until = TIME_NEVER};
    return call_read_body(call, err) && check_keys(call->body, err) &&
           read_ids(call, kind, selection, err) && read_time(call, selection, err) &&
           read_topics(call, &selection->topics, err) && read_states(call, kind, selection, err);
}

static void write_time(JsonOut range, const Selection *selection)
{
    if (selection->from != TIME_NONE)
        json_add_time(range, "gte", selection->from);
    if (selection->until != TIME_NEVER)
        json_add_time(range, "lte", selection->until);
}

void selectors_write(JsonOut out, const Selection *selection)
{
    if (selection->tenant_id.len)
        json_add_str(out, "tenant_id", selection->tenant_id);
    if (selection->destination_id.len)
        json_add_str(out, "destination_id", selection->destination_id);
    if (selection->from != TIME_NONE || selection->until != TIME_NEVER)
        write_time(json_add_object(out, "time"), selection);
    if (selection->topics.count)
        json_add_strlist(out, "topics", selection->topics);
    JsonOut states = json_add_array(out, "states");
    for (DeliveryState state = 0; state < STATE_COUNT; state++)
        if (selection->states & STATE_BIT(state))
            json_add_text(states, NULL, delivery_state_name(state));
}
