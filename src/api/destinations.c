#include "api/handlers.h"

#include "api/audit.h"
#include "api/controls.h"
#include "api/views.h"
#include "deliver/notices.h"
#include "model/filter_syntax.h"
#include "model/limits.h"
#include "model/topics.h"
#include "model/validate.h"

static Str view(Call *call, const Destination *destination, Str health)
{
    return view_destination(call->arena, call->services->registry, destination, WITH_CREDENTIALS,
                            health);
}

static bool reply_with(Call *call, int status, const Destination *destination)
{
    return call_reply(call, status, view(call, destination, (Str){0}));
}

bool find_named_destination(Call *call, Destination *destination, Error *err)
{
    const Destination *stored =
        tenant_find_destination(call->tenant, path_param(&call->path, "destination_id"));
    if (!stored)
        return fail(err, ERR_NOT_FOUND, "destination not found");
    *destination = *stored;
    return true;
}

bool check_destination_is_enabled(Call *call, const Destination *destination)
{
    if (destination_is_disabled(destination))
        call_refuse(call, 400, "Destination is disabled", "error", "destination_disabled");
    return !destination_is_disabled(destination);
}

/* `replacement` is NULL for a deletion. */
static const Event *subscription_notice(Call *call, LaneId lane, const Destination *replacement)
{
    const Tenant *before = call->tenant;
    Tenant after = {.id = before->id};
    for (size_t i = 0; i < before->destination_count; i++)
        if (before->destinations[i].lane != lane)
            ARENA_APPEND(call->arena, after.destinations, after.destination_count,
                         before->destinations[i]);
    if (replacement)
        ARENA_APPEND(call->arena, after.destinations, after.destination_count, *replacement);
    const Event *notice =
        notice_for_subscription(call->arena, call->services->settings, before, &after);
    call->has_notice = notice != NULL;
    return notice;
}

static bool save(Call *call, Destination *destination, const char *action, Error *err)
{
    Tenant tenant = *call->tenant;
    const Destination *before = tenant_find_lane(&tenant, destination->lane);
    tenant.epoch += controls_differ(call, before ? before->controls : NULL, destination->controls);
    destination->enablings +=
        before && destination_is_disabled(before) && !destination_is_disabled(destination);
    const Event *notice = subscription_notice(call, destination->lane, destination);
    if (!store_save_destination(call->services->store, &tenant, destination, notice, err))
        return false;
    audit_destination(call, action, destination);
    return true;
}

static Micros now_in_millis(void)
{
    return time_truncate(clock_wall(), MILLIS(1));
}

/* Reading. */

static bool subscribes_to_all(const Destination *destination, StrList topics, bool allow_wildcards)
{
    if (topics_are_everything(topics))
        return topics_are_everything(destination->topics);
    for (size_t i = 0; i < topics.count; i++)
        if (!topics_match(destination->topics, topics.items[i], allow_wildcards))
            return false;
    return true;
}

static bool read_health(Call *call, const Destination *destination, Str *health, Error *err)
{
    LaneProgress progress;
    if (!progress_of_lane(call->services->store, destination, call->arena, &progress, err))
        return false;
    Terms terms = terms_of(call->services->settings, call->tenant, destination);
    *health = view_health(call->arena, &progress, &terms);
    return true;
}

bool list_destinations(Call *call, Error *err)
{
    StrList types, topics, include;
    if (!call_query_list(call, "type", &types, err) ||
        !call_query_list(call, "topics", &topics, err) ||
        !call_query_list(call, "include", &include, err))
        return false;

    bool allow_wildcards = call->services->settings->topics_allow_wildcards;
    JsonOut list = json_new_array(call->arena);
    for (size_t i = 0; i < call->tenant->destination_count; i++) {
        const Destination *destination = &call->tenant->destinations[i];
        Str health = {0};
        if ((types.count && !str_list_has(types, destination->type)) ||
            !subscribes_to_all(destination, topics, allow_wildcards))
            continue;
        if (str_list_has(include, STR("health")) && !read_health(call, destination, &health, err))
            return false;
        json_add_raw(list, NULL, view(call, destination, health));
    }
    return call_reply(call, 200, json_write(list));
}

bool get_destination(Call *call, Error *err)
{
    Destination destination;
    Str health;
    return find_named_destination(call, &destination, err) &&
           read_health(call, &destination, &health, err) &&
           call_reply(call, 200, view(call, &destination, health));
}

/* The fields that creating and patching share. Those that the body omits are left as they are. */

static bool has_value(Json *body, const char *name)
{
    return !json_is_absent(json_field(body, name));
}

static bool read_past_time(Json *body, const char *name, Micros *time, Error *err)
{
    if (!has_value(body, name))
        return true;
    if (!json_read_time(body, name, time, err))
        return false;
    if (*time > clock_wall())
        return fail(err, ERR_INVALID, "%s cannot be in the future", name);
    *time = time_truncate(*time, MILLIS(1));
    return true;
}

static bool read_disabled_at(Json *body, Destination *destination, Error *err)
{
    if (yyjson_is_null(json_field(body, "disabled_at")))
        destination->disabled_at = TIME_NONE;
    return read_past_time(body, "disabled_at", &destination->disabled_at, err);
}

static bool read_subscription(Call *call, Destination *destination, Error *err)
{
    const Settings *settings = call->services->settings;
    TopicRules rules = {settings->topics, settings->topics_allow_wildcards};
    Json *body = call->body;
    if (has_value(body, "topics") &&
        !topics_read(call->arena, json_field(body, "topics"), rules, &destination->topics, err))
        return false;
    return filter_read(call->arena, json_field(body, "filter"), &destination->filter, err);
}

static bool read_map(Call *call, const char *name, MapMode mode, StrMap *map, Error *err)
{
    return read_string_map(call->arena, name, json_field(call->body, name), mode, map, err);
}

static bool read_shared_fields(Call *call, MapMode mode, Destination *destination, Error *err)
{
    ConfigEdit edit = {
        .config = json_field(call->body, "config"),
        .credentials = json_field(call->body, "credentials"),
        .by_admin = call->by_admin,
    };
    return read_disabled_at(call->body, destination, err) &&
           read_subscription(call, destination, err) &&
           controls_read_policy(call, &destination->controls, err) &&
           controls_check_policy(call, destination, err) &&
           read_map(call, "metadata", mode, &destination->metadata, err) &&
           read_map(call, "delivery_metadata", mode, &destination->delivery_metadata, err) &&
           validate_header_map("delivery_metadata", destination->delivery_metadata, err) &&
           registry_configure(call->services->registry, call->arena, &edit, destination, err);
}

/* Creating. */

static bool read_identity(Call *call, Destination *destination, Error *err)
{
    if (!json_read_str(call->body, "id", &destination->id, err) ||
        !json_read_str(call->body, "type", &destination->type, err))
        return false;
    bool ok = validate_label("id", destination->id, MAX_ID_BYTES, err);
    if (destination->type.len == 0)
        ok = fail_field(err, "type is required");
    if (!has_value(call->body, "topics"))
        ok = fail_field(err, "topics is required");

    const IdSettings *ids = &call->services->settings->idgen;
    if (destination->id.len == 0)
        destination->id = id_generate(call->arena, ids->type, ids->destination_prefix);
    return ok;
}

/* An operator who imports destinations may keep their times. */
static bool read_history(Call *call, Destination *destination, Error *err)
{
    Json *body = call->body;
    if (!call->by_admin && (has_value(body, "created_at") || has_value(body, "updated_at")))
        return fail(err, ERR_FORBIDDEN,
                    "created_at and updated_at can only be set with API key authentication");
    destination->created_at = now_in_millis();
    if (!read_past_time(body, "created_at", &destination->created_at, err))
        return false;
    destination->updated_at = destination->created_at;
    return read_past_time(body, "updated_at", &destination->updated_at, err);
}

static bool check_room_for(Call *call, Str id, Error *err)
{
    if (tenant_find_destination(call->tenant, id))
        return fail(err, ERR_BAD_REQUEST, "destination already exists");
    int64_t limit = call->services->settings->max_destinations_per_tenant;
    if ((int64_t)call->tenant->destination_count >= limit)
        return fail(err, ERR_BAD_REQUEST, "maximum number of destinations per tenant reached");
    return true;
}

bool create_destination(Call *call, Error *err)
{
    Destination destination = {.tenant_id = call->tenant_id, .disabled_at = TIME_NONE};
    return call_read_body(call, err) && read_identity(call, &destination, err) &&
           read_history(call, &destination, err) &&
           read_shared_fields(call, MAP_COERCED, &destination, err) &&
           check_room_for(call, destination.id, err) &&
           save(call, &destination, "destination created", err) &&
           reply_with(call, 201, &destination);
}

/* Changing. */

static const char *switching_action(const Destination *destination)
{
    return destination_is_disabled(destination) ? "destination disabled" : "destination enabled";
}

bool patch_destination(Call *call, Error *err)
{
    Destination destination;
    Str type = {0};
    if (!call_read_body(call, err) || !json_read_str(call->body, "type", &type, err) ||
        !find_named_destination(call, &destination, err))
        return false;
    if (type.len && !str_eq(type, destination.type))
        return fail(err, ERR_INVALID, "type cannot be updated");

    bool was_disabled = destination_is_disabled(&destination);
    if (!read_shared_fields(call, MAP_PATCH, &destination, err))
        return false;
    destination.updated_at = now_in_millis();
    if (!save(call, &destination, "destination updated", err))
        return false;
    if (destination_is_disabled(&destination) != was_disabled)
        audit_destination(call, switching_action(&destination), &destination);
    return reply_with(call, 200, &destination);
}

static bool set_disabled(Call *call, bool disabled, Error *err)
{
    Destination destination;
    if (!find_named_destination(call, &destination, err))
        return false;
    if (destination_is_disabled(&destination) != disabled) {
        destination.disabled_at = disabled ? now_in_millis() : TIME_NONE;
        if (!save(call, &destination, switching_action(&destination), err))
            return false;
    }
    return reply_with(call, 200, &destination);
}

bool enable_destination(Call *call, Error *err)
{
    return set_disabled(call, false, err);
}

bool disable_destination(Call *call, Error *err)
{
    return set_disabled(call, true, err);
}

bool pause_destination(Call *call, Error *err)
{
    Destination destination;
    if (!find_named_destination(call, &destination, err))
        return false;
    controls_pause(call, &destination.controls);
    return save(call, &destination, "destination paused", err) &&
           reply_with(call, 200, &destination);
}

bool resume_destination(Call *call, Error *err)
{
    Destination destination;
    return find_named_destination(call, &destination, err) &&
           controls_resume(call, &destination.controls, err) &&
           save(call, &destination, "destination resumed", err) &&
           reply_with(call, 200, &destination);
}

bool delete_destination(Call *call, Error *err)
{
    Destination destination;
    if (!find_named_destination(call, &destination, err) ||
        !store_delete_destination(call->services->store, call->tenant, &destination,
                                  subscription_notice(call, destination.lane, NULL), err))
        return false;
    audit_destination(call, "destination deleted", &destination);
    return call_reply_success(call, 200);
}
