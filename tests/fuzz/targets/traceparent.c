/* A traceparent header, against the grammar of W3C Trace Context. */
#include "target.h"

#include "telemetry/trace.h"

#include <regex.h>

#define IDS "-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}"

FUZZ_SEEDS(STR_INIT("00-0123456789abcdef0123456789abcdef-0123456789abcdef-01"),
           STR_INIT(" fe-00000000000000000000000000000001-0000000000000001-f0-more"));

static bool is_well_formed(Arena *arena, Str text)
{
    static regex_t grammar;
    if (!grammar.re_nsub)
        HOLDS(regcomp(&grammar, "^(00" IDS "$|[0-9a-f]{2}" IDS "($|-))", REG_EXTENDED) == 0);
    return regexec(&grammar, arena_copy(arena, text).ptr, 0, NULL, 0) == 0;
}

bool fuzz_target(Arena *arena, Str input)
{
    TraceContext context = trace_parse(input);
    if (!context.span_id)
        return false;
    Str text = str_trim(input), written = trace_format(arena, context);
    HOLDS(is_well_formed(arena, text) && is_well_formed(arena, written));
    size_t version = strlen("00"), flags = strlen("01");
    HOLDS(memcmp(written.ptr + version, text.ptr + version, written.len - version - flags) == 0);
    HOLDS(trace_parse(written).is_sampled == context.is_sampled);
    return true;
}
