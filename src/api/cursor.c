#include "api/cursor.h"

#include "base/encoding.h"

#include <inttypes.h>

Str cursor_encode(Arena *arena, const char *list, Position position)
{
    return base64url_encode(arena, arena_printf(arena, "%s:%" PRId64 ":%" PRId64 ":%.*s", list,
                                                position.time, position.seq, STR_ARG(position.id)));
}

bool cursor_decode(Arena *arena, const char *list, Str cursor, Position *position)
{
    Str text;
    if (!base64url_decode(arena, cursor, &text) || !str_is_utf8(text) ||
        str_contains(text, STR("\0")))
        return false;
    if (!str_eq(str_cut(&text, ':'), str_from(list)) ||
        !str_to_int(str_cut(&text, ':'), &position->time) ||
        !str_to_int(str_cut(&text, ':'), &position->seq))
        return false;
    position->id = text;
    return text.len > 0;
}
