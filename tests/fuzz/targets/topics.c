/* A destination's topics, and on the next line an event's, against the C library's fnmatch(). */
#include "target.h"

#include "base/buf.h"
#include "model/topics.h"

#include <fnmatch.h>

FUZZ_SEEDS(STR_INIT("[\"user.*\",\"user.created\",\"a\",\"a\"]\nuser.created"),
           STR_INIT("[\"*.b*b\",\"a*\",\"a**\",\"a*a\",\"[?]\"]\nx.bab"), STR_INIT("\"*\"\na"));

static bool glob_matches(Arena *arena, Str entry, Str topic)
{
    Buf pattern = {0};
    for (size_t i = 0; i < entry.len; i++)
        buf_printf(&pattern, "%s%c", entry.ptr[i] == '*' ? "" : "\\", entry.ptr[i]);
    return fnmatch(buf_finish(&pattern, arena).ptr, arena_copy(arena, topic).ptr, 0) == 0;
}

bool fuzz_target(Arena *arena, Str input)
{
    Json *written = json_parse_own(arena, str_cut(&input, '\n'));
    StrList topics;
    Error err = {0};
    if (!topics_read(arena, written, (TopicRules){.allow_wildcards = true}, &topics, &err))
        return REFUSED(err);
    if (!is_text(input))
        return false;

    /* So dropping the entries that others cover has changed nothing. */
    bool expected = !input.len || str_eq(input, STR("*")) || yyjson_is_str(written);
    JSON_EACH_ITEM(entry, written)
        expected |= glob_matches(arena, json_str(entry), input);
    HOLDS(topics_match(topics, input, true) == expected);
    return true;
}
