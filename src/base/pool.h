/* pool.h: threads for work that blocks. Any thread may submit. */
#pragma once

#include "base/loop.h"
#include "base/thread.h"

typedef struct Pool Pool;

/* Threads start as they are needed, up to the limit. */
Pool *pool_new(const char *name, size_t max_threads);
Pool *pool_new_giving_way(const char *name, size_t max_threads, CoreShare share);
void pool_free(Pool *pool); /* Finishes what was submitted first. NULL is fine. */
/* Resumes the Op on one of the pool's threads, in order of arrival. Its home is ignored. */
void pool_submit(Pool *pool, Op *op);
