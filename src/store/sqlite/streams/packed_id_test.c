#include "store/sqlite/streams/packed_id.h"

#include "base/testing.h"

#define UUID "01a2de34-7cc9-71d7-9e51-ceedbc7a62f8"

/* Returns its packed size. */
static size_t round_trip(Str id)
{
    Buf packed = {0};
    pack_id(&packed, id);
    Str bytes = buf_finish(&packed, arena), rest = bytes;
    Str back = unpack_id(&rest, arena_alloc(arena, bytes.len + PACKED_ID_SAVING));
    CHECK(str_eq(back, id) && rest.len == 0);
    return bytes.len;
}

TEST(a_uuid_takes_sixteen_bytes_with_or_without_a_prefix)
{
    CHECK_EQ(round_trip(STR(UUID)), 17);
    CHECK_EQ(round_trip(STR("evt_" UUID)), 21);
    CHECK_EQ(round_trip(STR(UUID "x")), 38);
    CHECK_EQ(round_trip(STR("")), 1);
}

TEST(any_byte_in_any_place_comes_back)
{
    for (size_t at = 0; at < strlen(UUID); at++) {
        for (int byte = 0; byte < 256; byte++) {
            char id[] = UUID;
            id[at] = (char)byte;
            round_trip((Str){id, strlen(UUID)});
        }
    }
}

TEST(bytes_that_are_cut_short_are_not_read_past)
{
    Buf packed = {0};
    pack_id(&packed, STR("evt_" UUID));
    char room[sizeof "evt_" UUID];
    for (size_t length = 0; length < packed.len; length++)
        CHECK(unpack_id(&(Str){packed.ptr, length}, room).len <= strlen("evt_"));
    buf_free(&packed);
}
