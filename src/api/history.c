/* Reading the log: events, and the attempts to deliver them. */
#include "api/handlers.h"

#include "api/paging.h"
#include "api/time_range.h"
#include "api/views.h"

static const ListKind event_list = {"event", "time", .default_limit = 100, .max_limit = 1000};
static const ListKind attempt_list = {"attempt", "time", .default_limit = 100, .max_limit = 1000};

/* Parameters. */

static bool read_time_range(Call *call, LogQuery *query, Error *err)
{
    static const char *const bounds[] = {"gte", "gt", "lte", "lt"};
    if (query_get(call->query, "time[any]").len)
        return fail(err, ERR_BAD_REQUEST,
                    "operator 'any' is not supported, use 'gte', 'lte', 'gt', or 'lt'");
    query->from = TIME_NONE;
    query->until = TIME_NEVER;
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        const char *name = arena_printf(call->arena, "time[%s]", bounds[i]).ptr;
        Str text = query_get(call->query, name);
        if (text.len && !time_range_narrow(call->arena, str_from(bounds[i]), text, &query->from,
                                           &query->until)) {
            call_refuse_parameter(call, name,
                                  "invalid format, expected RFC3339 (e.g. 2024-01-15T09:30:00Z or "
                                  "2024-01-15T09:30:00.123Z) or YYYY-MM-DD");
            return false;
        }
    }
    return true;
}

/* The id in the path, as a list, which is empty on a route that has none. */
static StrList ids_in_path(Call *call, const char *name)
{
    Str *id = ARENA_NEW(call->arena, Str);
    *id = path_param(&call->path, name);
    return (StrList){id, id->len ? 1 : 0};
}

/* The path decides where it can, and the query where it cannot. */
static bool read_ids(Call *call, const char *name, StrList *ids, Error *err)
{
    *ids = ids_in_path(call, name);
    return ids->count || call_query_list(call, name, ids, err);
}

static bool read_tenant_ids(Call *call, StrList *ids, Error *err)
{
    if (!read_ids(call, "tenant_id", ids, err))
        return false;
    if (call->by_admin)
        return true;
    for (size_t i = 0; i < ids->count; i++)
        if (!str_eq(ids->items[i], call->tenant_id))
            return fail(err, ERR_FORBIDDEN,
                        "tenant_id query parameter does not match authenticated tenant");
    *ids = (StrList){&call->tenant_id, 1};
    return true;
}

/* What the two lists have in common. */
static bool open_list(Call *call, const ListKind *kind, Page *page, LogQuery *query, Error *err)
{
    if (!read_tenant_ids(call, &query->tenant_ids, err) || !page_open(call, kind, page, err))
        return false;
    query->page = page->request;
    return read_time_range(call, query, err) &&
           read_ids(call, "destination_id", &query->destination_ids, err) &&
           call_query_list(call, "topic", &query->topics, err);
}

/* Asks for the newest row with the id that the path gives under that name. */
static LogQuery query_for_one(Call *call, const char *name)
{
    return (LogQuery){
        .page.limit = 1,
        .from = TIME_NONE,
        .until = TIME_NEVER,
        .ids = ids_in_path(call, name),
        .destination_ids = ids_in_path(call, "destination_id"),
        .tenant_ids = call_tenant_scope(call, query_get(call->query, "tenant_id")),
    };
}

/* Events. */

bool list_events(Call *call, Error *err)
{
    Page page;
    LogQuery query = {.with_data = true};
    StrList include;
    EventPage found;
    if (!open_list(call, &event_list, &page, &query, err) ||
        !call_query_list(call, "include", &include, err) ||
        !call_query_list(call, "id", &query.ids, err) ||
        !store_list_events(call->services->store, &query, call->arena, &found, err))
        return false;

    bool ok = true, with_deliveries = str_list_has(include, STR("deliveries"));
    for (size_t i = 0; ok && i < found.count && page_has_room(&page); i++) {
        const Event *event = &found.events[i];
        Arena scratch = {0};
        Str deliveries = {0};
        ok = !with_deliveries || summarize_deliveries(call, event, &scratch, &deliveries, err);
        page_add(&page, (Position){event->time, event->id, event->seq},
                 view_event(&scratch, event, deliveries));
        arena_release(&scratch);
    }
    return ok && call_reply(call, 200, page_finish(&page, found.more));
}

bool find_named_event(Call *call, bool with_data, Event *event, Error *err)
{
    LogQuery query = query_for_one(call, "event_id");
    query.with_data = with_data;
    EventPage found;
    if (!store_list_events(call->services->store, &query, call->arena, &found, err))
        return false;
    if (found.count == 0)
        return fail(err, ERR_NOT_FOUND, "event not found");
    *event = found.events[0];
    return true;
}

bool get_event(Call *call, Error *err)
{
    Event event;
    return find_named_event(call, true, &event, err) &&
           call_reply(call, 200, view_event(call->arena, &event, (Str){0}));
}

/* Attempts. */

typedef struct {
    AttemptPage rows;
    Str *destinations; /* If they are included: the view of each row's, once it has been shown. */
} FoundAttempts;

static bool find_attempts(Call *call, LogQuery *query, FoundAttempts *found, Error *err)
{
    StrList include;
    if (!call_query_list(call, "include", &include, err))
        return false;
    query->with_response_data = str_list_has(include, STR("response_data"));
    query->with_data = str_list_has(include, STR("event.data"));
    query->with_event = query->with_data || str_list_has(include, STR("event"));

    *found = (FoundAttempts){0};
    if (!store_list_attempts(call->services->store, query, call->arena, &found->rows, err))
        return false;
    if (str_list_has(include, STR("destination")))
        found->destinations = ARENA_ARRAY(call->arena, Str, found->rows.count);
    return true;
}

/* Leaves the view empty if the destination has been deleted. */
static bool load_destination(Call *call, FoundAttempts *found, size_t row, Error *err)
{
    const Attempt *attempts = found->rows.attempts;
    for (size_t earlier = 0; earlier < row; earlier++) {
        if (attempts[earlier].lane == attempts[row].lane) {
            found->destinations[row] = found->destinations[earlier];
            return true;
        }
    }
    Tenant *tenant;
    if (!store_load_tenant(call->services->store, attempts[row].tenant_id, &tenant, err))
        return false;
    const Destination *destination = tenant_find_destination(tenant, attempts[row].destination_id);
    if (destination)
        found->destinations[row] = view_destination(call->arena, call->services->registry,
                                                    destination, WITHOUT_CREDENTIALS, (Str){0});
    tenant_release(tenant);
    return true;
}

/* Rows must be shown in order. */
static bool show_attempt(Call *call, Arena *arena, FoundAttempts *found, size_t row, Str *json,
                         Error *err)
{
    if (found->destinations && !load_destination(call, found, row, err))
        return false;
    const Event *event = found->rows.events ? &found->rows.events[row] : NULL;
    Str destination = found->destinations ? found->destinations[row] : (Str){0};
    *json = view_attempt(arena, &found->rows.attempts[row], event, destination);
    return true;
}

bool list_attempts(Call *call, Error *err)
{
    Page page;
    LogQuery query = {.status = query_get(call->query, "status")};
    FoundAttempts found;
    if (!open_list(call, &attempt_list, &page, &query, err) ||
        !call_query_list(call, "event_id", &query.event_ids, err) ||
        !call_query_list(call, "destination_type", &query.destination_types, err) ||
        !find_attempts(call, &query, &found, err))
        return false;

    for (size_t i = 0; i < found.rows.count && page_has_room(&page); i++) {
        const Attempt *attempt = &found.rows.attempts[i];
        Arena scratch = {0};
        Str json;
        if (!show_attempt(call, &scratch, &found, i, &json, err))
            return false;
        page_add(&page, (Position){attempt->time, attempt->id, attempt->seq}, json);
        arena_release(&scratch);
    }
    return call_reply(call, 200, page_finish(&page, found.rows.more));
}

bool get_attempt(Call *call, Error *err)
{
    LogQuery query = query_for_one(call, "attempt_id");
    FoundAttempts found;
    if (!find_attempts(call, &query, &found, err))
        return false;
    if (found.rows.count == 0)
        return fail(err, ERR_NOT_FOUND, "attempt not found");
    Str json;
    return show_attempt(call, call->arena, &found, 0, &json, err) && call_reply(call, 200, json);
}
