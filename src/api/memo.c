#include "api/memo.h"

#include "base/clock.h"

#include <pthread.h>

#define REST_PER_WORK 9
#define LONGEST_REST SECONDS(30) /* Or a call that hung would hide the recovery. */

struct Memo {
    MemoWork *work;
    const void *context;

    pthread_mutex_t lock;
    Micros fresh_until;
    bool succeeded;
    Arena arena;
    Str answer;
    Error failure;
};

Memo *memo_new(MemoWork *work, const void *context)
{
    Memo *memo = NEW(Memo);
    memo->work = work;
    memo->context = context;
    pthread_mutex_init(&memo->lock, NULL);
    return memo;
}

void memo_free(Memo *memo)
{
    arena_release(&memo->arena);
    free(memo);
}

static void refresh(Memo *memo)
{
    Micros started = clock_monotonic();
    arena_release(&memo->arena);
    memo->failure = (Error){0};
    memo->succeeded = memo->work(memo->context, &memo->arena, &memo->answer, &memo->failure);
    Micros ended = clock_monotonic();
    memo->fresh_until = ended + MIN((ended - started) * REST_PER_WORK, LONGEST_REST);
}

bool memo_get(Memo *memo, Arena *arena, Str *answer, Error *err)
{
    pthread_mutex_lock(&memo->lock);
    if (clock_monotonic() >= memo->fresh_until)
        refresh(memo);
    bool ok = memo->succeeded;
    if (ok)
        *answer = arena_copy(arena, memo->answer);
    else
        *err = memo->failure;
    pthread_mutex_unlock(&memo->lock);
    return ok;
}
