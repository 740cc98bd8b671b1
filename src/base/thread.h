/* thread.h: named threads, and waiting by the monotonic clock. */
#pragma once

#include "base/clock.h"

#include <pthread.h>

/* The thread takes no signals. Its name, at most 15 bytes, shows in top and in profiles. */
pthread_t thread_start(const char *name, void *(*run)(void *arg), void *arg);
/* Returns when signalled, at the monotonic deadline (which may be TIME_NEVER), or for no reason. A
 * thread that waits long gives its free memory back. */
void thread_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, Micros deadline);
size_t thread_core_count(void); /* The cores that this process may run on. */

/* What a thread gets when the cores are busy, beside an ordinary one. The values are niceness. */
typedef enum { SHARE_FULL = 0, SHARE_THIRD = 5, SHARE_TENTH = 10 } CoreShare;

void thread_give_way(CoreShare share); /* The calling thread. It cannot take this back. */

/* Sets whether this thread, and those that it starts, wait their turn when woken on a busy core.
 * By default each would interrupt its waker at once, to find a batch of one. */
void thread_set_patient(bool is_patient);
