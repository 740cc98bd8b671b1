#include "base/chore.h"

static void bring_forward(Chore *chore, Micros delay)
{
    if (delay == TIME_NEVER)
        return;
    pthread_mutex_lock(&chore->lock);
    chore->due = MIN(chore->due, clock_monotonic() + delay);
    pthread_cond_signal(&chore->changed);
    pthread_mutex_unlock(&chore->lock);
}

/* False when it is time to stop. */
static bool wait_until_due(Chore *chore)
{
    pthread_mutex_lock(&chore->lock);
    while (chore->is_running && clock_monotonic() < chore->due)
        thread_wait_until(&chore->changed, &chore->lock, chore->due);
    chore->due = TIME_NEVER;
    pthread_mutex_unlock(&chore->lock);
    return chore->is_running;
}

static void *run(void *arg)
{
    Chore *chore = arg;
    const ChoreOptions *options = &chore->options;
    thread_give_way(SHARE_THIRD);
    while (wait_until_due(chore)) {
        bool was_nudged =
            options->nudge_delay != TIME_NEVER && !atomic_exchange(&chore->takes_nudge, true);
        bring_forward(chore, options->step(options->context, was_nudged));
    }
    return NULL;
}

void chore_start(Chore *chore, ChoreOptions options)
{
    chore->options = options;
    pthread_mutex_init(&chore->lock, NULL);
    pthread_cond_init(&chore->changed, NULL);
    chore->is_running = true;
    chore->thread = thread_start(options.name, run, chore);
}

void chore_stop(Chore *chore)
{
    if (!atomic_exchange(&chore->is_running, false))
        return;
    bring_forward(chore, 0);
    pthread_join(chore->thread, NULL);
}

void chore_wake(Chore *chore)
{
    if (chore->is_running)
        bring_forward(chore, 0);
}

void chore_nudge(Chore *chore)
{
    if (chore->takes_nudge && atomic_exchange(&chore->takes_nudge, false))
        bring_forward(chore, chore->options.nudge_delay);
}
