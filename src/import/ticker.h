/* ticker.h: shows on standard error how far a stage of an import has got. */
#pragma once

#include "base/clock.h"

/* Start one with the first two. */
typedef struct {
    const char *what;
    int64_t total; /* 0 if it is not known. */
    int64_t done;
    Micros shown_at;
} Ticker;

void ticker_add(Ticker *ticker, int64_t more); /* Shows it now and then. */
void ticker_end(const Ticker *ticker);
