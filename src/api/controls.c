/* Policies and pauses. A tenant's token writes a layer of its own, under the operator's. */
#include "api/controls.h"

#include "deliver/terms.h"

static Controls *edit(Call *call, const Controls **controls)
{
    Controls *copy = ARENA_NEW(call->arena, Controls);
    *copy = *controls_or_none(*controls);
    *controls = copy;
    return copy;
}

bool controls_read_policy(Call *call, const Controls **controls, Error *err)
{
    Controls *edited = edit(call, controls);
    Json *request = json_field(call->body, "delivery_policy");
    if (!call->by_admin)
        return delivery_policy_patch(call->arena, request, &edited->by_tenant.policy, err);
    delivery_policy_yield(request, &edited->by_tenant.policy);
    return delivery_policy_patch(call->arena, request, &edited->by_operator.policy, err);
}

/* Only what this request sets: the operator may since have tightened what an earlier one did. */
bool controls_check_policy(Call *call, const Destination *destination, Error *err)
{
    Destination asked = *destination;
    edit(call, &asked.controls)->by_tenant.policy = (DeliveryPolicy){0};
    return call->by_admin || (controls_read_policy(call, &asked.controls, err) &&
                              terms_check(call->services->settings, call->tenant, &asked, err));
}

void controls_pause(Call *call, const Controls **controls)
{
    Controls *edited = edit(call, controls);
    Control *own = call->by_admin ? &edited->by_operator : &edited->by_tenant;
    if (!own->paused_at)
        own->paused_at = time_truncate(clock_wall(), MILLIS(1));
}

bool controls_resume(Call *call, const Controls **controls, Error *err)
{
    Controls *edited = edit(call, controls);
    if (!call->by_admin && edited->by_operator.paused_at)
        return fail(err, ERR_FORBIDDEN, "it was paused by the operator, who alone can resume it");
    edited->by_operator.paused_at = edited->by_tenant.paused_at = 0;
    return true;
}

bool controls_differ(Call *call, const Controls *before, const Controls *after)
{
    return !str_eq(controls_to_json(call->arena, before), controls_to_json(call->arena, after));
}
