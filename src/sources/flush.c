#include "sources/flush.h"

static void complete(Timer *timer)
{
    Flush *flush = CONTAINER_OF(timer, Flush, end);
    Op *done = flush->done;
    flush->done = NULL;
    op_complete(done);
}

void flush_init(Flush *flush, Loop *loop)
{
    flush->done = NULL;
    timer_init(&flush->end, loop, complete);
}

void flush_begin(Flush *flush, Op *done)
{
    flush->done = done;
    timer_start(&flush->end, SOURCE_FLUSH_TIME);
}

void flush_end(Flush *flush)
{
    if (flush->done)
        timer_start(&flush->end, 0);
}
