#include "base/json.h"
#include "base/json_writer.h"
#include "base/testing.h"

static Str source_of_data(const char *text)
{
    Json *root;
    Error err = {0};
    CHECK(json_parse(arena, str_from(text), &root, &err));
    return json_field_source(root, str_from(text), "data");
}

TEST(the_densest_text_takes_nine_times_its_size_once_parsed)
{
    char text[KIB(16) + 1];
    for (size_t i = 0; i < sizeof text; i++)
        text[i] = i % 2 ? '0' : ',';
    text[0] = '[';
    text[sizeof text - 1] = ']';
    CHECK_EQ(yyjson_arr_size(json_parse_own(arena, (Str){text, sizeof text})), sizeof text / 2);
    CHECK(arena->size < 9 * sizeof text + KIB(1));
}

TEST(a_fields_source_is_kept_byte_for_byte)
{
    CHECK_STR(source_of_data("{\"data\":{\"n\": 1.10, \"s\":\"\\u00e9\"}}"),
              "{\"n\": 1.10, \"s\":\"\\u00e9\"}");
    CHECK_STR(source_of_data(" {\"a\\\"\\n\":\":\" ,\r\n\"d\\u0061ta\" :\t[ ] ,\"z\":{} } "),
              "[ ]");
    CHECK_STR(source_of_data("\xef\xbb\xbf{\"data\":1,\"DATA\":{\"data\":2}\n}\n"), "{\"data\":2}");
    CHECK_STR(source_of_data("{\"\":0,\"data\":123456789012345678901234567890,\"\":1}"),
              "123456789012345678901234567890");
}

static bool parses_nested(size_t depth, Error *err)
{
    char *text = arena_alloc(arena, 2 * depth);
    memset(text, '[', depth);
    memset(text + depth, ']', depth);
    Json *root;
    return json_parse(arena, (Str){text, 2 * depth}, &root, err);
}

TEST(nesting_stops_at_the_limit)
{
    Error err = {0};
    CHECK(parses_nested(JSON_MAX_DEPTH, &err));
    CHECK(!parses_nested(JSON_MAX_DEPTH + 1, &err));
    CHECK_MENTIONS(err.details, "nested deeper than 512");
}

TEST(bad_text_is_named_as_such)
{
    Json *root;
    Error err = {0};
    CHECK(!json_parse(arena, STR("{\"a\":\"\xff\"}"), &root, &err));
    CHECK_MENTIONS(err.details, "UTF-8 at byte 6");
}

TEST(the_writer_always_gives_valid_json)
{
    JsonOut out = json_new_object(arena);
    json_add_str(out, "text", STR("\"\n\xff"));
    json_add_str(out, "unset", (Str){0});
    json_add_time(json_add_array(out, "times"), NULL, TIME_NONE);
    CHECK_STR(json_write(out),
              "{\"text\":\"\\\"\\n\xef\xbf\xbd\",\"unset\":\"\",\"times\":[null]}");
}
