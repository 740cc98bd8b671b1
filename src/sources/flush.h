/* flush.h: the wait with which a source's flush() ends. Threads: the intake's loop only. */
#pragma once

#include "base/loop.h"

#define SOURCE_FLUSH_TIME SECONDS(2)

/* Embedded in a source. */
typedef struct {
    Op *done; /* NULL unless it is in progress. */
    Timer end;
} Flush;

void flush_init(Flush *flush, Loop *loop);
/* Completes `done` after flush_end(), or else after SOURCE_FLUSH_TIME. */
void flush_begin(Flush *flush, Op *done);
void flush_end(Flush *flush); /* Does nothing unless it is in progress. */
