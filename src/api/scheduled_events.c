/* DELETE /events/:event_id/schedule: calls off an event that is not yet due. */
#include "api/handlers.h"

#include "api/audit.h"
#include "store/jobs.h"

#define MOST_NAMESAKES 100

/* Tenants can share an id, and a guess would call off another's event. */
static bool check_tenant_is_clear(Call *call, const Event *event, Error *err)
{
    if (query_get(call->query, "tenant_id").len)
        return true;
    LogQuery query = {.page.limit = MOST_NAMESAKES,
                      .from = TIME_NONE,
                      .until = TIME_NEVER,
                      .ids = {&event->id, 1}};
    EventPage page;
    if (!store_list_events(call->services->store, &query, call->arena, &page, err))
        return false;
    bool is_clear = !page.more;
    for (size_t i = 0; i < page.count; i++)
        is_clear &= str_eq(page.events[i].tenant_id, event->tenant_id);
    return is_clear || fail_field(err, "tenant_id is required, since several events have this id");
}

bool cancel_schedule(Call *call, Error *err)
{
    Event event;
    int64_t cancelled;
    if (!find_named_event(call, false, &event, err) || !check_tenant_is_clear(call, &event, err))
        return false;
    if (event.deliver_at <= event.accepted_at)
        return fail(err, ERR_CONFLICT, "the event was not scheduled");
    if (event.deliver_at <= clock_wall())
        return fail(err, ERR_CONFLICT, "the event is already due");
    if (!jobs_cancel_event(call->services->store, &event, &cancelled, err))
        return false;
    audit(call, "scheduled event cancelled", LOG_STR("tenant_id", event.tenant_id),
          LOG_STR("event_id", event.id));
    JsonOut body = json_new_object(call->arena);
    json_add_bool(body, "success", true);
    json_add_int(body, "cancelled", cancelled);
    return call_reply(call, 200, json_write(body));
}
