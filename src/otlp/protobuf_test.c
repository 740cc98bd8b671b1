#include "otlp/protobuf.h"

#include "base/testing.h"

TEST(a_nested_message_gets_as_long_a_length_as_it_needs)
{
    size_t sizes[] = {0, 125, 126, 16380, 16381};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        Str text = {memset(arena_alloc(arena, sizes[i] + 1), 'x', sizes[i]), sizes[i]};
        Buf out = {0};
        size_t start = protobuf_begin(&out, 1);
        protobuf_add_bytes(&out, 2, text);
        protobuf_end(&out, start);
        protobuf_add_varint(&out, 3, UINT64_MAX);
        Str message = buf_finish(&out, arena);
        CHECK(str_eq(protobuf_find(protobuf_find(message, 1).bytes, 2).bytes, text));
        CHECK(protobuf_find(message, 3).value == UINT64_MAX);
    }
}

TEST(nothing_is_found_in_a_malformed_message)
{
    Str malformed[] = {STR("\x0a\x05xyz"), STR("\x08\x80"), STR("\x0b\x08\x01"), STR("\x09xyz"),
                       STR("\x08\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01")};
    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        CHECK_EQ(protobuf_find(malformed[i], 1).number, 0);
}
