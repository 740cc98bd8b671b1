#include "telemetry/trace.h"

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/map.h"

#include <endian.h>

#define FLAG_SAMPLED 1

static int digit_value(char c)
{
    return c >= '0' && c <= '9' ? c - '0' : c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

/* The next field, which is that many bytes in lower-case hex. */
static bool take_field(Str *rest, void *out, size_t size)
{
    Str field = str_cut(rest, '-');
    if (field.len != 2 * size)
        return false;
    for (size_t i = 0; i < size; i++) {
        int high = digit_value(field.ptr[2 * i]), low = digit_value(field.ptr[2 * i + 1]);
        if (high < 0 || low < 0)
            return false;
        ((unsigned char *)out)[i] = (unsigned char)(high << 4 | low);
    }
    return true;
}

TraceContext trace_parse(Str traceparent)
{
    static const TraceContext none;
    TraceContext context = none;
    unsigned char version, flags;
    Str rest = str_trim(traceparent);
    if (!take_field(&rest, &version, 1) ||
        !take_field(&rest, context.trace_id, sizeof context.trace_id) ||
        !take_field(&rest, &context.span_id, sizeof context.span_id) ||
        !take_field(&rest, &flags, 1))
        return none;
    /* A later version may add fields. */
    if (version == 0xff || (version == 0 && rest.ptr) || !context.span_id ||
        memcmp(context.trace_id, none.trace_id, sizeof none.trace_id) == 0)
        return none;
    context.is_sampled = flags & FLAG_SAMPLED;
    return context;
}

Str trace_format(Arena *arena, TraceContext context)
{
    return ARENA_CONCAT(arena, STR("00-"), hex_encode(arena, MAP_KEY(context.trace_id)), STR("-"),
                        hex_encode(arena, MAP_KEY(context.span_id)),
                        context.is_sampled ? STR("-01") : STR("-00"));
}

/* By the end of the id, as Go's SDK does, so that services with one ratio keep the same traces. */
static bool is_within_ratio(const TraceContext *context, double ratio)
{
    uint64_t tail;
    memcpy(&tail, context->trace_id + sizeof context->trace_id - sizeof tail, sizeof tail);
    return be64toh(tail) >> 1 < (uint64_t)(ratio * 0x1p63);
}

TraceContext trace_child(Sampler sampler, TraceContext parent)
{
    TraceContext child = parent;
    child.span_id = 1 + random_below(UINT64_MAX);
    if (!parent.span_id)
        random_fill(child.trace_id, sizeof child.trace_id);
    if (!parent.span_id || !sampler.follows_parent)
        child.is_sampled = is_within_ratio(&child, sampler.ratio);
    return child;
}

TraceContext trace_numbered_child(TraceContext parent, int64_t number)
{
    uint64_t parts[] = {parent.span_id, htole64(number)};
    parent.span_id = htole64(MAX(str_hash(MAP_KEY(parts)), 1));
    return parent;
}
