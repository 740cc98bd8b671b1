#include "store/rollups/layout.h"

#define DAYS(n) HOURS(24 * (n))

static const struct {
    Micros length;
    Micros kept_for;     /* Or 0, for as long as the next allows. */
    Micros outlives_log; /* Every second that is kept must have its minute. */
} widths[WIDTH_COUNT] = {
    [WIDTH_SECOND] = {SECONDS(1), HOURS(2), HOURS(2)},
    [WIDTH_MINUTE] = {SECONDS(60), DAYS(35), HOURS(2)},
    [WIDTH_HOUR] = {HOURS(1), 0, DAYS(35)},
    [WIDTH_DAY] = {DAYS(1), 0, DAYS(400)},
};

Micros width_length(Width width)
{
    return widths[width].length;
}

static Width finest_width(Scope scope)
{
    return scope == SCOPE_SERVER ? WIDTH_SECOND : WIDTH_MINUTE;
}

int shard_of(Str tenant_id)
{
    return (int)(str_hash(tenant_id) % SHARD_COUNT);
}

Slot slot_of(Scope scope, Width width, Micros time, Str tenant_id)
{
    Slot slot = {.scope = scope, .width = width, .start = time_truncate(time, width_length(width))};
    if (scope == SCOPE_TENANT) {
        slot.shard = shard_of(tenant_id);
        slot.tenant_id = tenant_id;
    }
    return slot;
}

Slot slot_of_queue(int shard)
{
    return (Slot){.scope = SCOPE_QUEUE, .shard = shard, .part = ALL_PARTS};
}

bool rollup_progress_expire(RollupProgress *progress, Micros now, Micros log_from)
{
    bool any = false;
    for (Width width = 0; width < WIDTH_COUNT; width++) {
        Micros from = progress->kept_from[width];
        Micros step = MAX(width_length(width), HOURS(1));
        if (widths[width].kept_for)
            from = MAX(from, time_truncate(now - widths[width].kept_for, step));
        if (log_from != TIME_NONE)
            from = MAX(from, time_truncate(MIN(log_from, now) - widths[width].outlives_log, step));
        any |= from > progress->kept_from[width];
        progress->kept_from[width] = from;
    }
    return any;
}

typedef struct {
    Arena *arena;
    const RollupProgress *progress;
    Scope scope;
    Granularity granularity;
    Plan plan;
} Planner;

static void add_piece(Planner *planner, Piece piece)
{
    ARENA_APPEND(planner->arena, planner->plan.pieces, planner->plan.count, piece);
}

static void cover(Planner *planner, int width, TimeSpan span)
{
    if (span.from >= span.until)
        return;
    if (width < (int)finest_width(planner->scope)) {
        add_piece(planner, (Piece){span, .is_from_log = true});
        return;
    }
    Micros length = width_length(width);
    Micros earliest = MAX(span.from, planner->progress->kept_from[width]);
    TimeSpan whole = {time_truncate(earliest + length - 1, length),
                      time_truncate(span.until, length)};
    if (whole.from >= whole.until || !granularity_is_multiple_of(planner->granularity, length)) {
        cover(planner, width - 1, span);
        return;
    }
    cover(planner, width - 1, (TimeSpan){span.from, whole.from});
    add_piece(planner, (Piece){whole, .width = width});
    cover(planner, width - 1, (TimeSpan){whole.until, span.until});
}

Plan plan_span(Arena *arena, const RollupProgress *progress, Scope scope, Granularity granularity,
               TimeSpan span)
{
    Planner planner = {arena, progress, scope, granularity, {0}};
    cover(&planner, WIDTH_DAY, span);
    return planner.plan;
}
