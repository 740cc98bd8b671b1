#include "store/committer.h"

#include "base/log.h"
#include "base/thread.h"
#include "telemetry/meter.h"

/* A load balancer sends nothing to a node that is failing, so it must find out for itself that the
 * store is back. */
#define PROBE_INTERVAL SECONDS(1)
#define STALL_LIMIT SECONDS(10)
#define REST_AFTER SECONDS(7) /* The work that follows the last batch has been done by then. */

struct Committer {
    CommitterOptions options;
    pthread_t thread;
    LogThrottle failure_log;
    atomic_bool failing;
    _Atomic Micros busy_since; /* TIME_NEVER between batches. */

    pthread_mutex_t lock;
    pthread_cond_t has_work;
    List queue; /* Of Change. */
    bool wants_probe, stopping;
};

static void note_result(Committer *committer, bool committed, const Error *err)
{
    if (!committed && log_throttle_allows(&committer->failure_log, 1))
        log_error("cannot write to the store", LOG_TEXT("error", err->message));
    if (committed && atomic_exchange(&committer->failing, false))
        log_info("the store can be written again");
}

static void answer(List batch, bool committed)
{
    size_t size = batch.count;
    for (Change *change; (change = LIST_POP(&batch, Change, link));) {
        if (!committed && change->kind == CHANGE_CLAIM)
            delivery_free_all(&CONTAINER_OF(change, Claim, change)->deliveries);
        change->committed = committed;
        change->batch_size = size;
        op_complete(change->done);
    }
}

static bool try_batch(Committer *committer, const List *batch, Error *err)
{
    Micros started = clock_monotonic();
    if (!committer->options.commit(committer->options.context, batch, err)) {
        meter_count(METRIC_COMMIT_FAILURES, NO_LABELS);
        return false;
    }
    meter_time(METRIC_COMMIT_DURATION, NO_LABELS, clock_monotonic() - started);
    meter_add(METRIC_COMMITTED_CHANGES, NO_LABELS, (int64_t)batch->count);
    return true;
}

/* A change that the store refuses must not take its neighbours with it, so they are halved until
 * it is alone. Unless the store refuses even an empty batch: then none of them is to blame. */
static void write_batch(Committer *committer, List batch)
{
    Error err = {0}, without_changes = {0};
    bool committed = try_batch(committer, &batch, &err);
    bool blames_a_change = !committed && err.kind == ERR_INTERNAL && batch.count > 0 &&
                           try_batch(committer, &(List){0}, &without_changes);
    if (blames_a_change && batch.count > 1) {
        List first_half = {0};
        while (first_half.count < batch.count)
            list_push(&first_half, list_pop(&batch));
        write_batch(committer, first_half);
        write_batch(committer, batch);
        return;
    }
    if (!committed && !blames_a_change)
        committer->failing = true;
    note_result(committer, committed, &err);
    answer(batch, committed);
}

/* Called with the lock. False if the deadline came first. */
static bool wait_for_work(Committer *committer, Micros deadline)
{
    while (committer->queue.count == 0 && !committer->wants_probe && !committer->stopping) {
        if (clock_monotonic() >= deadline)
            return false;
        thread_wait_until(&committer->has_work, &committer->lock, deadline);
    }
    return true;
}

/* False when it is time to stop. At the deadline the batch may be empty. */
static bool wait_for_batch(Committer *committer, Micros deadline, List *batch)
{
    const CommitterOptions *options = &committer->options;
    Micros rest_at = clock_monotonic() + REST_AFTER;
    pthread_mutex_lock(&committer->lock);
    if (options->rest && rest_at < deadline && !wait_for_work(committer, rest_at)) {
        pthread_mutex_unlock(&committer->lock);
        options->rest(options->context);
        pthread_mutex_lock(&committer->lock);
    }
    wait_for_work(committer, deadline);
    committer->wants_probe = false;
    *batch = list_take(&committer->queue);
    bool go_on = batch->count > 0 || !committer->stopping;
    pthread_mutex_unlock(&committer->lock);
    return go_on;
}

static void *run(void *arg)
{
    Committer *committer = arg;
    thread_set_patient(false); /* Every publisher is waiting for it. */
    Micros deadline = TIME_NEVER;
    for (List batch; wait_for_batch(committer, deadline, &batch);) {
        committer->busy_since = clock_monotonic();
        write_batch(committer, batch);
        deadline = committer->options.follow_up(committer->options.context);
        committer->busy_since = TIME_NEVER;
        if (committer->failing)
            deadline = clock_monotonic() + PROBE_INTERVAL;
    }
    return NULL;
}

Committer *committer_start(CommitterOptions options)
{
    Committer *committer = NEW(Committer);
    committer->options = options;
    committer->busy_since = TIME_NEVER;
    pthread_mutex_init(&committer->lock, NULL);
    pthread_cond_init(&committer->has_work, NULL);
    committer->thread = thread_start("writer", run, committer);
    return committer;
}

void committer_stop(Committer *committer)
{
    if (!committer)
        return;
    pthread_mutex_lock(&committer->lock);
    committer->stopping = true;
    pthread_cond_signal(&committer->has_work);
    pthread_mutex_unlock(&committer->lock);
    pthread_join(committer->thread, NULL);
    free(committer);
}

void committer_submit(Committer *committer, Change *change)
{
    pthread_mutex_lock(&committer->lock);
    list_push(&committer->queue, &change->link);
    bool first = committer->queue.count == 1;
    pthread_mutex_unlock(&committer->lock);
    if (first)
        pthread_cond_signal(&committer->has_work);
}

bool committer_run(Committer *committer, Change *change, Error *err)
{
    Waiter waiter;
    change->done = waiter_op(&waiter);
    committer_submit(committer, change);
    waiter_wait(&waiter);
    change->done = NULL;
    return change->committed || fail(err, ERR_UNAVAILABLE, "the store cannot be written");
}

void committer_probe(Committer *committer)
{
    pthread_mutex_lock(&committer->lock);
    committer->wants_probe = !committer->failing; /* Then it is probing already. */
    pthread_cond_signal(&committer->has_work);
    pthread_mutex_unlock(&committer->lock);
}

bool committer_is_healthy(Committer *committer)
{
    return !committer->failing && committer->busy_since > clock_monotonic() - STALL_LIMIT;
}
