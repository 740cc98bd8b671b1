#include "import/ticker.h"

#include <inttypes.h>
#include <stdio.h>

#define PAUSE SECONDS(2)

void ticker_add(Ticker *ticker, int64_t more)
{
    ticker->done += more;
    if (clock_monotonic() < ticker->shown_at + PAUSE)
        return;
    ticker->shown_at = clock_monotonic();
    if (ticker->total)
        fprintf(stderr, "%s: %" PRId64 " of %" PRId64 "\n", ticker->what,
                MIN(ticker->done, ticker->total), ticker->total);
    else
        fprintf(stderr, "%s: %" PRId64 "\n", ticker->what, ticker->done);
}

void ticker_end(const Ticker *ticker)
{
    fprintf(stderr, "%s: %" PRId64 ", done\n", ticker->what, ticker->done);
}
