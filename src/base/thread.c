#include "base/thread.h"

#include "base/memory.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

pthread_t thread_start(const char *name, void *(*run)(void *arg), void *arg)
{
    sigset_t all, usual;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, arg) != 0)
        panic("cannot start a thread");
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    pthread_setname_np(thread, name);
    return thread;
}

void thread_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, Micros deadline)
{
    static _Thread_local bool has_given_back;
    Micros quiet_at = has_given_back ? TIME_NEVER : clock_monotonic() + MEMORY_QUIET_TIME;
    struct timespec until = time_to_timespec(MIN(quiet_at, deadline));
    bool timed_out = pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &until) == ETIMEDOUT;
    has_given_back = timed_out && quiet_at < deadline;
    if (has_given_back) {
        pthread_mutex_unlock(lock);
        memory_give_back();
        pthread_mutex_lock(lock);
    }
}

size_t thread_core_count(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

void thread_set_patient(bool is_patient)
{
    /* Any other policy is the operator's choice. */
    if (sched_getscheduler(0) == (is_patient ? SCHED_OTHER : SCHED_BATCH))
        sched_setscheduler(0, is_patient ? SCHED_BATCH : SCHED_OTHER, &(struct sched_param){0});
}

void thread_give_way(CoreShare share)
{
    setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, getpid()) + (int)share);
}
