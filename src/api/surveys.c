#include "api/surveys.h"

#include "api/handlers.h"
#include "deliver/terms.h"
#include "store/progress.h"
#include "store/survey.h"

#define MOST_COUNTED 5000000

bool describe_backlog(const void *context, Arena *arena, Str *answer, Error *err)
{
    const ApiServices *services = context;
    Micros now = clock_wall();
    Backlog backlog;
    if (!survey_backlog(services->store, MOST_COUNTED, &backlog, err))
        return false;
    JsonOut out = json_new_object(arena);
    json_add_time(out, "as_of", now);
    json_add_int(out, "size", backlog.held + backlog.waiting + backlog.blocked);
    json_add_int(out, "in_progress", backlog.held);
    json_add_int(out, "due", backlog.due);
    json_add_int(out, "later", backlog.waiting - backlog.due);
    json_add_int(out, "blocked", backlog.blocked);
    json_add_bool(out, "truncated", MAX(backlog.waiting, backlog.blocked) >= MOST_COUNTED);
    json_add_time(out, "oldest_accepted_at", backlog.oldest_accepted_at);
    *answer = json_write(out);
    return true;
}

/* A lane in trouble, with what it belongs to. */
typedef struct {
    Trouble trouble;
    const TroubledLane *lane;
    const Tenant *tenant;
    const Destination *destination;
} Case;

static const char *reason_for(const Settings *settings, Case troubled)
{
    if (destination_is_disabled(troubled.destination))
        return REASON_DISABLED.ptr;
    if (troubled.trouble != TROUBLE_BEHIND)
        return troubled.trouble == TROUBLE_PARKED ? "circuit_open" : "attempts_failing";
    LaneLimits limits = terms_of(settings, troubled.tenant, troubled.destination).limits;
    if (limits.burst)
        return "rate_limit";
    return limits.max_concurrency ? "max_concurrency" : "backlog";
}

static bool add_last_failure(JsonOut out, Store *store, Case troubled, Error *err)
{
    LogQuery query = {
        .page.limit = 1,
        .from = troubled.destination->created_at,
        .until = TIME_NEVER,
        .tenant_ids = {&troubled.tenant->id, 1},
        .destination_ids = {&troubled.destination->id, 1},
    };
    AttemptPage page = {0};
    if (troubled.lane->failures && !store_list_attempts(store, &query, out.arena, &page, err))
        return false;
    if (!page.count || page.attempts->succeeded) {
        json_add_null(out, "last_failure");
        return true;
    }
    JsonOut failure = json_add_object(out, "last_failure");
    json_add_time(failure, "time", page.attempts->time);
    json_add_str(failure, "event_id", page.attempts->event_id);
    json_add_str(failure, "code", page.attempts->code);
    json_add_str(failure, "cause", page.attempts->cause);
    return true;
}

static bool add_case(JsonOut list, const ApiServices *services, Case troubled, Error *err)
{
    const Destination *destination = troubled.destination;
    int64_t backlog;
    if (!progress_count_lane(services->store, destination->lane, MOST_COUNTED_PER_LANE, &backlog,
                             err))
        return false;

    /* Copies, since the tenant is released before they are written. */
    Arena *arena = list.arena;
    Str target = registry_view(services->registry, arena, destination).target;
    JsonOut out = json_add_object(list, NULL);
    json_add_str(out, "tenant_id", troubled.lane->lane.tenant_id);
    json_add_str(out, "id", arena_copy(arena, destination->id));
    json_add_str(out, "type", arena_copy(arena, destination->type));
    json_add_str(out, "target", arena_copy(arena, target));
    json_add_text(out, "reason", reason_for(services->settings, troubled));
    json_add_time(out, "since", troubled.lane->since);
    json_add_int(out, "consecutive_failures", troubled.lane->failures);
    json_add_int(out, "backlog", backlog);
    json_add_bool(out, "backlog_truncated", backlog >= MOST_COUNTED_PER_LANE);
    return add_last_failure(out, services->store, troubled, err);
}

static bool add_trouble(JsonOut out, const ApiServices *services, Trouble trouble, Error *err)
{
    TroubledLanes found;
    if (!survey_trouble(services->store, trouble, out.arena, &found, err))
        return false;
    json_add_int(out, "count", found.total);
    JsonOut list = json_add_array(out, "worst");
    bool ok = true;
    for (const TroubledLane *lane = found.worst; ok && lane < found.worst + found.count; lane++) {
        Tenant *tenant;
        if (!store_load_tenant(services->store, lane->lane.tenant_id, &tenant, err))
            return false;
        Case troubled = {trouble, lane, tenant, tenant_find_lane(tenant, lane->lane.id)};
        ok = !troubled.destination || add_case(list, services, troubled, err);
        tenant_release(tenant);
    }
    return ok;
}

bool describe_worst_destinations(const void *context, Arena *arena, Str *answer, Error *err)
{
    static const char *const names[TROUBLE_KINDS] = {"parked", "failing", "behind"};
    JsonOut out = json_new_object(arena);
    json_add_time(out, "as_of", clock_wall());
    for (Trouble trouble = 0; trouble < TROUBLE_KINDS; trouble++)
        if (!add_trouble(json_add_object(out, names[trouble]), context, trouble, err))
            return false;
    *answer = json_write(out);
    return true;
}

static bool reply_from(Call *call, Memo *memo, Error *err)
{
    Str answer;
    return memo_get(memo, call->arena, &answer, err) && call_reply(call, 200, answer);
}

bool get_backlog(Call *call, Error *err)
{
    return reply_from(call, call->services->backlog, err);
}

bool list_worst_destinations(Call *call, Error *err)
{
    return reply_from(call, call->services->worst_destinations, err);
}
