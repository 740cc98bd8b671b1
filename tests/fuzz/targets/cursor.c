/* What is inside a cursor. It is also tried as the cursor itself. */
#include "target.h"

#include "api/cursor.h"
#include "base/encoding.h"

FUZZ_SEEDS(STR_INIT("events:1705311000000000:42:evt_1"), STR_INIT("events:-1:0:a:é"));

static bool check(Arena *arena, Str cursor)
{
    Position position, again;
    if (!cursor_decode(arena, "events", cursor, &position))
        return false;
    HOLDS(position.id.len && is_text(position.id));
    HOLDS(!cursor_decode(arena, "tenants", cursor, &again));

    Str encoded = cursor_encode(arena, "events", position);
    HOLDS(str_eq(percent_encode(arena, encoded), encoded));
    HOLDS(cursor_decode(arena, "events", encoded, &again));
    HOLDS(again.time == position.time && again.seq == position.seq);
    HOLDS(str_eq(again.id, position.id));
    return true;
}

bool fuzz_target(Arena *arena, Str input)
{
    return check(arena, input) || check(arena, base64url_encode(arena, input));
}
