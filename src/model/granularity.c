#include "model/granularity.h"

#include <ctype.h>

#define FIRST_SUNDAY HOURS(3 * 24)
#define MONTHS_PER_YEAR 12
#define TM_YEAR_1970 70

typedef struct {
    char letter;
    int max_count;
    Micros length; /* For months, what they are all multiples of. */
} Unit;

static const Unit units[] = {
    {'s', 60, SECONDS(1)}, {'m', 60, SECONDS(60)},  {'h', 24, HOURS(1)},
    {'d', 31, HOURS(24)},  {'w', 4, HOURS(7 * 24)}, {'M', 12, HOURS(24)},
};

static const Unit *find_unit(char letter)
{
    for (const Unit *unit = units; unit < units + COUNT_OF(units); unit++)
        if (unit->letter == letter)
            return unit;
    return NULL;
}

static bool read_granularity(Str text, Granularity *out, Error *err)
{
    const Unit *unit = text.len > 1 ? find_unit(text.ptr[text.len - 1]) : NULL;
    int64_t count;
    if (!unit || !isdigit((unsigned char)text.ptr[0]) ||
        !str_to_int((Str){text.ptr, text.len - 1}, &count))
        return fail(err, ERR_BAD_REQUEST,
                    "must match <number><unit> where unit is one of s,m,h,d,w,M");
    if (count == 0)
        return fail(err, ERR_BAD_REQUEST, "value must be > 0");
    if (count > unit->max_count)
        return fail(err, ERR_BAD_REQUEST, "%c value must be between 1 and %d", unit->letter,
                    unit->max_count);
    *out = (Granularity){(int)count, unit->letter};
    return true;
}

bool granularity_parse(Str text, Granularity *out, Error *err)
{
    return read_granularity(text, out, err) ||
           fail_within(err, "invalid granularity \"%.*s\"", STR_ARG(text));
}

static Micros step_of(Granularity granularity)
{
    return granularity.count * find_unit(granularity.unit)->length;
}

bool granularity_is_multiple_of(Granularity granularity, Micros width)
{
    return granularity.count == 0 || step_of(granularity) % width == 0;
}

static int64_t month_of(Micros time)
{
    struct tm date;
    gmtime_r(&(time_t){time_truncate(time, SECONDS(1)) / SECONDS(1)}, &date);
    return (int64_t)(date.tm_year - TM_YEAR_1970) * MONTHS_PER_YEAR + date.tm_mon;
}

static Micros start_of_month(int64_t month)
{
    return SECONDS(
        timegm(&(struct tm){.tm_year = TM_YEAR_1970, .tm_mon = (int)month, .tm_mday = 1}));
}

static Micros round_down(Granularity granularity, Micros time)
{
    if (granularity.unit == 'M')
        return start_of_month(time_truncate(month_of(time), granularity.count));
    Micros origin = granularity.unit == 'w' ? FIRST_SUNDAY : 0;
    return origin + time_truncate(time - origin, step_of(granularity));
}

static Micros next_edge(Granularity granularity, Micros edge)
{
    return granularity.unit == 'M' ? start_of_month(month_of(edge) + granularity.count)
                                   : edge + step_of(granularity);
}

bool time_buckets_make(Arena *arena, Granularity granularity, Micros from, Micros until,
                       size_t limit, TimeBuckets *out)
{
    Micros *edges = NULL, edge = granularity.count ? round_down(granularity, from) : from;
    size_t count = 0;
    ARENA_APPEND(arena, edges, count, edge);
    while (edge < until) {
        if (count > limit)
            return false;
        edge = granularity.count ? next_edge(granularity, edge) : until;
        ARENA_APPEND(arena, edges, count, edge);
    }
    *out = (TimeBuckets){edges, count - 1};
    return true;
}

size_t time_buckets_find(TimeBuckets buckets, Micros time)
{
    size_t first = 0, end = buckets.count;
    while (end - first > 1) {
        size_t middle = (first + end) / 2;
        *(buckets.edges[middle] <= time ? &first : &end) = middle;
    }
    return first;
}
