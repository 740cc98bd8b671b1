/* Replays and cancellations: previewing, starting, following and stopping them. */
#include "api/handlers.h"

#include "api/audit.h"
#include "api/selectors.h"

#define COUNT_TIME SECONDS(10)
#define COUNT_STEP 2000

static Str view_job(Arena *arena, const Job *job)
{
    JsonOut out = json_new_object(arena);
    json_add_str(out, "id", job->id);
    json_add_str(out, "status", job->status);
    selectors_write(out, &job->selection);
    if (job->total == TOTAL_UNKNOWN)
        json_add_null(out, "total");
    else
        json_add_int(out, "total", job->total);
    json_add_int(out, "done", job->done);
    json_add_time(out, "created_at", job->created_at);
    json_add_time(out, "updated_at", job->updated_at);
    return json_write(out);
}

static void audit_job(const Call *call, const char *action, const Job *job)
{
    audit(call, action, LOG_STR("id", job->id), LOG_STR("tenant_id", job->selection.tenant_id));
}

/* Starting. */

static void add_walk(Call *call, Job *job, LaneId lane)
{
    ARENA_APPEND(call->arena, job->walks, job->walk_count, walk_start(&job->selection, lane));
}

/* By lane and not by id, so that a destination made later under the same id gets none of it. */
static bool plan_walks(Call *call, const Tenant *tenant, Job *job, Error *err)
{
    const Selection *selection = &job->selection;
    const Destination *named = tenant_find_destination(tenant, selection->destination_id);
    if (selection->tenant_id.len && !tenant_exists(tenant))
        return fail(err, ERR_NOT_FOUND, "tenant not found");
    if (selection->destination_id.len && !named)
        return fail(err, ERR_NOT_FOUND, "destination not found");
    if (job->kind == JOB_CANCELLATION) {
        add_walk(call, job, named ? named->lane : 0);
        return true;
    }
    if (named && !check_destination_is_enabled(call, named))
        return false;
    for (size_t i = 0; i < tenant->destination_count; i++) {
        const Destination *destination = &tenant->destinations[i];
        if (named ? destination == named : !destination_is_disabled(destination))
            add_walk(call, job, destination->lane);
    }
    return true;
}

/* Leaves the total unknown if that takes too long. */
static bool count(Call *call, Job *job, Error *err)
{
    Micros deadline = clock_monotonic() + COUNT_TIME;
    int64_t total = 0;
    for (size_t i = 0; i < job->walk_count; i++) {
        for (Walk walk = job->walks[i]; walk.stage != WALK_OVER;) {
            if (clock_monotonic() > deadline)
                return true;
            Arena scratch = {0};
            Picks picks = {0};
            bool ok = walk_on(call->services->store, &job->selection, &walk, COUNT_STEP, &scratch,
                              &picks, err);
            walk.after.id = arena_copy(call->arena, walk.after.id);
            arena_release(&scratch);
            if (!ok)
                return false;
            total += (int64_t)picks.count;
        }
    }
    job->total = total;
    return true;
}

static bool reply_with_count(Call *call, const Job *job, Error *err)
{
    if (job->total == TOTAL_UNKNOWN)
        return fail(err, ERR_BAD_REQUEST, "too many to count in time: try narrower selectors");
    JsonOut out = json_new_object(call->arena);
    json_add_bool(out, "dry_run", true);
    json_add_int(out, "count", job->total);
    return call_reply(call, 200, json_write(out));
}

static bool launch(Call *call, const Job *job, Error *err)
{
    bool ok = jobs_create(call->services->store, job, err);
    engine_wake(call->services->engine, (LaneRef){.id = JOBS_LANE});
    if (!ok)
        return false;
    audit_job(call, job->kind == JOB_REPLAY ? "replay started" : "cancellation started", job);
    return call_reply(call, 202, view_job(call->arena, job));
}

static bool start(Call *call, JobKind kind, Error *err)
{
    Store *store = call->services->store;
    Job job = {.id = id_generate(call->arena, ID_UUIDV7, STR("")),
               .kind = kind,
               .by_operator = call->by_admin,
               .status = JOB_RUNNING,
               .total = TOTAL_UNKNOWN};
    bool by_query, by_body = false;
    Tenant *tenant;
    if (!selectors_read(call, kind, &job.selection, err) ||
        !call_query_flag(call, "dry_run", &by_query, err) ||
        !json_read_bool(call->body, "dry_run", &by_body, err) ||
        !selection_fix(store, &job.selection, err) ||
        !store_load_tenant(store, job.selection.tenant_id, &tenant, err))
        return false;
    job.created_at = job.updated_at = job.selection.as_of;

    /* A cancellation is urgent, and does not wait to be counted. */
    bool is_dry_run = by_query || by_body, wants_total = is_dry_run || kind == JOB_REPLAY;
    bool ok = plan_walks(call, tenant, &job, err) && (!wants_total || count(call, &job, err));
    tenant_release(tenant);
    return ok && (is_dry_run ? reply_with_count(call, &job, err) : launch(call, &job, err));
}

bool start_replay(Call *call, Error *err)
{
    return start(call, JOB_REPLAY, err);
}

bool start_cancellation(Call *call, Error *err)
{
    return start(call, JOB_CANCELLATION, err);
}

/* Following. */

static bool find(Call *call, Job *job, Error *err)
{
    Str replay_id = path_param(&call->path, "replay_id");
    JobKind kind = replay_id.len ? JOB_REPLAY : JOB_CANCELLATION;
    Str id = kind == JOB_REPLAY ? replay_id : path_param(&call->path, "cancellation_id");
    if (!jobs_load(call->services->store, id, call->arena, job, err))
        return false;
    return (job->kind == kind &&
            (call->by_admin || str_eq(job->selection.tenant_id, call->tenant_id))) ||
           fail(err, ERR_NOT_FOUND, "job not found");
}

bool get_job(Call *call, Error *err)
{
    Job job;
    return find(call, &job, err) && call_reply(call, 200, view_job(call->arena, &job));
}

bool stop_job(Call *call, Error *err)
{
    Job job;
    if (!find(call, &job, err))
        return false;
    if (job.by_operator && !call->by_admin)
        return fail(err, ERR_FORBIDDEN, "it was started by the operator, who alone can stop it");
    if (!jobs_stop(call->services->store, job.id, err))
        return false;
    if (str_eq(job.status, JOB_RUNNING))
        audit_job(call, job.kind == JOB_REPLAY ? "replay stopped" : "cancellation stopped", &job);
    return get_job(call, err);
}
