/* A filter, and on the next line the data that it is held against. */
#include "target.h"

#include "model/filter.h"
#include "model/filter_syntax.h"

FUZZ_SEEDS(
    STR_INIT("{\"data\":{\"n\":{\"$gte\":1,\"$lt\":2e3},\"s\":{\"$in\":[\"a\",null]}}}\n"
             "{\"n\":5,\"s\":\"a\"}"),
    STR_INIT("{\"$or\":[{\"topic\":{\"$startsWith\":[\"a.\"]}},{\"data\":{\"$not\":{\"m\":true}}}],"
             "\"time\":{\"$gt\":\"2024-01-15T09:30:00Z\",\"$endsWith\":\"Z\"}}\n{\"m\":false}"),
    STR_INIT("{\"data\":{\"l\":{\"$and\":[{\"k\":{\"$neq\":[1]}},{\"x\":{\"$exist\":false}}]},"
             "\"t\":[\"a\"],\"u\":{\"$nin\":\"b\",\"$eq\":\"ac\"}},\"metadata\":{\"k\":\"v\"}}\n"
             "{\"l\":[{\"k\":1},{\"k\":[1]}],\"t\":[\"b\",\"a\"],\"u\":\"ac\"}"));

typedef enum { FAILS, PASSES, UNDECIDED } Verdict;

static Verdict judge(Arena *arena, Str filter, Json *data)
{
    static const Event event = {
        .id = STR_INIT("e"), .topic = STR_INIT("a.b"), .time = SECONDS(1705311001)};
    Json *metadata = json_parse_own(arena, STR("{\"k\":\"v\"}"));
    int64_t steps = 100000;
    bool passes = filter_try(json_parse_own(arena, filter), &event, metadata, data, &steps);
    return steps <= 0 ? UNDECIDED : passes ? PASSES : FAILS;
}

static bool agrees(Verdict verdict, Verdict expected)
{
    return verdict == UNDECIDED || verdict == expected;
}

bool fuzz_target(Arena *arena, Str input)
{
    Json *written = json_parse_own(arena, str_cut(&input, '\n')), *filter = NULL;
    Json *data = json_parse_own(arena, input);
    Error err = {0};
    if (!filter_read(arena, written, &filter, &err))
        return REFUSED(err);
    if (!filter || !yyjson_is_obj(data))
        return false;

    Str stored = json_text(arena, filter);
    HOLDS(filter_read(arena, json_parse_own(arena, stored), &filter, &err));
    Verdict verdict = judge(arena, stored, data);
    if (verdict == UNDECIDED)
        return true;

    /* The laws of logic. */
    Str negated = ARENA_CONCAT(arena, STR("{\"$not\":"), stored, STR("}"));
    Str twice = ARENA_CONCAT(arena, STR("{\"$and\":["), stored, STR(","), stored, STR("]}"));
    Str either = ARENA_CONCAT(arena, STR("{\"$or\":["), stored, STR(","), negated, STR("]}"));
    HOLDS(agrees(judge(arena, negated, data), verdict == PASSES ? FAILS : PASSES));
    HOLDS(agrees(judge(arena, twice, data), verdict));
    HOLDS(agrees(judge(arena, either, data), PASSES));
    return true;
}
