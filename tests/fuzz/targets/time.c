/* A time in RFC 3339, against the C library's strptime(). */
#include "target.h"

#include "base/clock.h"

FUZZ_SEEDS(STR_INIT("2024-02-29T23:59:59Z"), STR_INIT("0000-01-01T00:00:00.000001-23:59"),
           STR_INIT("9999-12-31t23:59:59.999999999+00:00"), STR_INIT("1969-12-31T23:59:59.5z"));

static Micros whole_seconds_by_library(Arena *arena, Str text)
{
    struct tm parts = {0};
    const char *rest = strptime(arena_copy(arena, text).ptr, "%Y-%m-%d", &parts);
    HOLDS(rest && (rest = strptime(rest + 1, "%T", &parts)));
    rest += strspn(rest, ".0123456789");
    HOLDS(*rest == 'z' || strptime(rest, "%z", &parts));
    long offset = parts.tm_gmtoff;
    return SECONDS(timegm(&parts) - offset);
}

bool fuzz_target(Arena *arena, Str input)
{
    Micros time, again;
    if (!time_parse(input, &time))
        return false;
    HOLDS(time_truncate(time, SECONDS(1)) == whole_seconds_by_library(arena, input));
    HOLDS(time_parse(time_format(arena, time), &again) && again == time);
    return true;
}
