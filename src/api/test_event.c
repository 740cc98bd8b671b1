/* POST .../test: a harmless event, sent to one destination by the usual path. */
#include "api/handlers.h"

#include "api/audit.h"
#include "api/reply.h"
#include "api/views.h"
#include "store/tallies.h"

#define TESTS_PER_MINUTE 20 /* For each tenant, on all nodes together. */

static bool check_rate(Call *call, Error *err)
{
    int64_t now = clock_wall() / SECONDS(1), total;
    Str key = arena_printf(call->arena, "test:%lld:%.*s", (long long)(now / 60),
                           STR_ARG(call->tenant_id));
    if (!tallies_add(call->services->store, (StrList){&key, 1}, SECONDS(60), &total, err))
        return false;
    if (total <= TESTS_PER_MINUTE)
        return true;
    error_set(err, ERR_TOO_MANY, "a tenant may send %d test events a minute", TESTS_PER_MINUTE);
    call->reply = reply_error(call->arena, err);
    call->reply.retry_after = arena_printf(call->arena, "%d", (int)(60 - now % 60)).ptr;
    return false;
}

bool send_test_event(Call *call, Error *err)
{
    Destination destination;
    Str topic = STR("postern.test");
    if (!find_named_destination(call, &destination, err) ||
        (call->request->body.len &&
         (!call_read_body(call, err) || !json_read_str(call->body, "topic", &topic, err))) ||
        !check_destination_is_enabled(call, &destination) || !check_rate(call, err))
        return false;

    JsonOut event = json_new_object(call->arena);
    json_add_str(event, "tenant_id", call->tenant_id);
    json_add_str(event, "destination_id", destination.id);
    json_add_str(event, "topic", topic);
    json_add_bool(event, "eligible_for_retry", false);
    json_add_text(json_add_object(event, "metadata"), "test", "true");
    json_add_bool(json_add_object(event, "data"), "test", true);

    PublishResult result;
    PublishRequest request = {.json = json_write(event), .is_test = true};
    if (!publish_and_wait(call->services->publisher, call->request->loop, call->arena, request,
                          &result, err))
        return false;
    audit_destination(call, "test event sent", &destination);
    return call_reply(call, 202, view_publish_result(call->arena, &result));
}
