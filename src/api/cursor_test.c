#include "api/cursor.h"

#include "base/encoding.h"
#include "base/testing.h"

TEST(a_cursor_keeps_the_whole_position_and_is_safe_in_a_url)
{
    Position given = {-1700000000123456, STR("a:b/é~~~???"), INT64_MAX}, read;
    Str cursor = cursor_encode(arena, "event", given);
    CHECK(!strpbrk(cursor.ptr, "+/=%&"));
    CHECK(cursor_decode(arena, "event", cursor, &read));
    CHECK_EQ(read.time, given.time);
    CHECK_EQ(read.seq, given.seq);
    CHECK_STR(read.id, given.id.ptr);
}

TEST(an_imported_id_with_a_line_break_does_not_end_the_paging)
{
    Position position = {1, STR("evt_1\r\n"), 2};
    CHECK(cursor_decode(arena, "event", cursor_encode(arena, "event", position), &position));
    CHECK_STR(position.id, "evt_1\r\n");
}

TEST(a_cursor_is_good_for_one_list_only)
{
    Position position = {1, STR("a"), 2};
    CHECK(!cursor_decode(arena, "attempt", cursor_encode(arena, "event", position), &position));
}

TEST(anything_else_is_not_a_cursor)
{
    Position position;
    CHECK(!cursor_decode(arena, "event", STR("not a cursor"), &position));
    const Str forged[] = {STR("event"),      STR("event:1:2"),      STR("event:x:2:a"),
                          STR("event:1::a"), STR("event:1:2:a\0b"), STR("event:1:2:\xff")};
    for (size_t i = 0; i < COUNT_OF(forged); i++)
        CHECK(!cursor_decode(arena, "event", base64url_encode(arena, forged[i]), &position));
}
