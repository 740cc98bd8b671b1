#include "api/memo.h"

#include "base/clock.h"
#include "base/testing.h"

#include <unistd.h>

static struct {
    Micros started, ended;
} runs[2];
static size_t run_count;

/* Fails the first time. */
static bool slow_work(const void *context, Arena *memory, Str *answer, Error *err)
{
    runs[run_count].started = clock_monotonic();
    usleep(MILLIS(5));
    runs[run_count].ended = clock_monotonic();
    *answer = arena_copy(memory, str_from(context));
    return run_count++ > 0 || fail(err, ERR_UNAVAILABLE, "not yet");
}

TEST(however_often_it_is_asked_it_rests_nine_times_as_long_as_it_works)
{
    Memo *memo = memo_new(slow_work, "answer");
    Str answer;
    for (Error err = {0}; !memo_get(memo, arena, &answer, &err); err = (Error){0})
        CHECK_STR(str_from(err.message), "not yet");
    memo_free(memo);

    CHECK_STR(answer, "answer");
    CHECK(runs[1].started - runs[0].ended >= 9 * (runs[0].ended - runs[0].started));
}
