#include "api/workers.h"

#include "api/reply.h"
#include "api/routes.h"
#include "deliver/terms.h"

#define GENERAL_THREADS 32 /* They mostly wait, for the disk or for DNS. */
#define HISTORY_THREADS 8
#define TOKEN_CALLS_RUNNING 2 /* Per tenant and pool, as is the next. */
#define TOKEN_CALLS_WAITING 256
#define MAX_WRITE_TRIES 100

struct Workers {
    Pool *general, *history;
    Turnstile *token_general, *token_history;
    /* Writes to one tenant that run together only make each other start again. */
    Turnstile *admin_writes;
};

Workers *workers_new(void)
{
    Workers *workers = NEW(Workers);
    Pool *general = workers->general = pool_new("api", GENERAL_THREADS);
    /* A filter can scan for seconds, which must not slow publishing. */
    Pool *history = workers->history =
        pool_new_giving_way("api-history", HISTORY_THREADS, SHARE_TENTH);
    workers->token_general = turnstile_new(general, TOKEN_CALLS_RUNNING, TOKEN_CALLS_WAITING);
    workers->token_history = turnstile_new(history, TOKEN_CALLS_RUNNING, TOKEN_CALLS_WAITING);
    workers->admin_writes = turnstile_new(general, 1, SIZE_MAX);
    return workers;
}

void workers_free(Workers *workers)
{
    pool_free(workers->general);
    pool_free(workers->history);
    turnstile_free(workers->token_general);
    turnstile_free(workers->token_history);
    turnstile_free(workers->admin_writes);
    free(workers);
}

static bool check_tenant_exists(const Call *call, Error *err)
{
    if (tenant_exists(call->tenant) || call->route->allows_no_tenant)
        return true;
    return call->by_admin ? fail(err, ERR_NOT_FOUND, "tenant not found")
                          : fail(err, ERR_UNAUTHORIZED, "unauthorized");
}

/* Even after a failure: a commit can succeed and its answer be lost. */
static void follow_up_write(Call *call)
{
    const ApiServices *services = call->services;
    const Tenant *before = call->tenant;
    catalog_forget(services->catalog, before->id);
    /* Whatever was being held back may now be let through. */
    for (size_t i = 0; i < before->destination_count; i++) {
        if (!terms_of(services->settings, before, &before->destinations[i]).is_gated)
            continue;
        engine_wake(services->engine, (LaneRef){before->destinations[i].lane, before->id});
        engine_wake(services->engine, (LaneRef){.id = JOBS_LANE});
    }
    if (call->has_notice)
        engine_wake(services->engine, (LaneRef){.id = OPERATOR_LANE});
}

static bool run_handler(Call *call, Error *err)
{
    if (call->tenant_id.len == 0)
        return call->route->run(call, err);

    /* From the store, not the catalog, whose copy may be behind another node's change. */
    Tenant *tenant;
    if (!store_load_tenant(call->services->store, call->tenant_id, &tenant, err))
        return false;
    call->tenant = tenant;
    bool ok = check_tenant_exists(call, err) && call->route->run(call, err);
    if (call->route->work == WORK_WRITE)
        follow_up_write(call);
    call->tenant = NULL;
    tenant_release(tenant);
    return ok;
}

static bool run_write(Call *call, Error *err)
{
    for (int tries = 0; tries < MAX_WRITE_TRIES; tries++) {
        *err = (Error){0};
        bool ok = run_handler(call, err);
        if (ok || err->kind != ERR_CONFLICT)
            return ok;
    }
    return fail(err, ERR_CONFLICT, "the tenant is being changed by other requests, retry later");
}

static void run_call(Op *op)
{
    Call *call = CONTAINER_OF(op, Call, turn.op);
    Error err = {0};
    bool ok = call->route->work == WORK_WRITE ? run_write(call, &err) : run_handler(call, &err);
    if (!ok && !call->reply.status)
        call->reply = reply_error(call->arena, &err);
    turn_end(&call->turn);
    http_respond(call->request, call->reply);
}

/* NULL if the call goes straight to its pool. */
static Turnstile *turnstile_for(const Workers *workers, const Call *call)
{
    Work work = call->route->work;
    if (call->by_admin)
        return work == WORK_WRITE ? workers->admin_writes : NULL;
    return work == WORK_HISTORY ? workers->token_history : workers->token_general;
}

void workers_take(Workers *workers, Call *call)
{
    call->turn.op.resume = run_call;
    Turnstile *turnstile = turnstile_for(workers, call);
    if (!turnstile) {
        bool is_history = call->route->work == WORK_HISTORY;
        pool_submit(is_history ? workers->history : workers->general, &call->turn.op);
    } else if (!turnstile_enter(turnstile, call->tenant_id, &call->turn)) {
        const char *message = "too many requests at once for this tenant";
        http_respond(call->request, reply_problem(call->arena, 429, message, (Str){0}));
    }
}
