#include "base/pool.h"

struct Pool {
    const char *name;
    CoreShare share;
    pthread_mutex_t lock;
    pthread_cond_t has_work;
    List queue; /* Of Op. */
    bool stopping;
    size_t idle, started, max_threads;
    pthread_t *threads;
};

Pool *pool_new(const char *name, size_t max_threads)
{
    return pool_new_giving_way(name, max_threads, SHARE_FULL);
}

Pool *pool_new_giving_way(const char *name, size_t max_threads, CoreShare share)
{
    Pool *pool = NEW(Pool);
    pool->share = share;
    pool->name = name;
    pool->max_threads = max_threads;
    pool->threads = NEW_ARRAY(pthread_t, max_threads);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->has_work, NULL);
    return pool;
}

/* NULL once the pool is stopping and nothing is left. */
static Op *next_op(Pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->idle++;
    while (pool->queue.count == 0 && !pool->stopping)
        thread_wait_until(&pool->has_work, &pool->lock, TIME_NEVER);
    pool->idle--;
    Op *op = LIST_POP(&pool->queue, Op, link);
    pthread_mutex_unlock(&pool->lock);
    return op;
}

static void *work(void *arg)
{
    Pool *pool = arg;
    if (pool->share != SHARE_FULL)
        thread_give_way(pool->share);
    for (Op *op; (op = next_op(pool));)
        op->resume(op);
    return NULL;
}

void pool_submit(Pool *pool, Op *op)
{
    pthread_mutex_lock(&pool->lock);
    list_push(&pool->queue, &op->link);
    if (pool->queue.count > pool->idle && pool->started < pool->max_threads && !pool->stopping)
        pool->threads[pool->started++] = thread_start(pool->name, work, pool);
    pthread_cond_signal(&pool->has_work);
    pthread_mutex_unlock(&pool->lock);
}

void pool_free(Pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->has_work);
    pthread_mutex_unlock(&pool->lock);

    for (size_t i = 0; i < pool->started; i++)
        pthread_join(pool->threads[i], NULL);
    pthread_cond_destroy(&pool->has_work);
    pthread_mutex_destroy(&pool->lock);
    free(pool->threads);
    free(pool);
}
