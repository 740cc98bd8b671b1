#include "import/meter.h"

#include <inttypes.h>
#include <stdio.h>

#define PAUSE SECONDS(2)

void meter_add(Meter *meter, int64_t more)
{
    meter->done += more;
    if (clock_monotonic() < meter->shown_at + PAUSE)
        return;
    meter->shown_at = clock_monotonic();
    if (meter->total)
        fprintf(stderr, "%s: %" PRId64 " of %" PRId64 "\n", meter->what,
                MIN(meter->done, meter->total), meter->total);
    else
        fprintf(stderr, "%s: %" PRId64 "\n", meter->what, meter->done);
}

void meter_end(const Meter *meter)
{
    fprintf(stderr, "%s: %" PRId64 ", done\n", meter->what, meter->done);
}
