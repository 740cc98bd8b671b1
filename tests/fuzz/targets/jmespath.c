/* A JMESPath expression, and on the next line the document that it is applied to. */
#include "target.h"

#include "destinations/jmespath/print.h"

FUZZ_SEEDS(
    STR_INIT("data.\"a\\u00e9\"[-1].b || metadata.id\n{\"data\":{\"aé\":[0,{\"b\":1.5e21}]}}"),
    STR_INIT(
        "join('/\\'', [a, to_string(b), `\"x\"`])\n{\"a\":\"s\",\"b\":{\"z\":-0,\"y\":[1e-7]}}"),
    STR_INIT(
        "not_null(x, l[0], `12`)\n{\"l\":[{\"<\":\"\\u2028\\n\",\"b\":12345678901234567890}]}"));

static void check_printing(Arena *arena, Json *value)
{
    Str text, again;
    Error err = {0};
    if (jmespath_print(arena, value, PRINT_PLAIN, &text, &err))
        HOLDS(text.len <= JMESPATH_MAX_TEXT && str_is_utf8(text));
    if (!jmespath_print(arena, value, PRINT_JSON, &text, &err))
        return;
    /* It is JSON, in a form that printing leaves as it is. */
    Json *printed = json_parse_own(arena, text);
    HOLDS(printed && jmespath_print(arena, printed, PRINT_JSON, &again, &err));
    HOLDS(str_eq(again, text));
}

bool fuzz_target(Arena *arena, Str input)
{
    Str text = str_cut(&input, '\n');
    Json *document = json_parse_own(arena, input), *result;
    const JmesExpr *expr;
    Error err = {0};
    if (!str_is_utf8(text) || !document) /* An expression arrives in JSON. */
        return false;
    if (!jmespath_parse(arena, text, &expr, &err) ||
        !jmespath_evaluate(arena, expr, document, &result, &err))
        return REFUSED(err);
    HOLDS(!yyjson_is_null(result));
    if (result)
        check_printing(arena, result);
    return true;
}
