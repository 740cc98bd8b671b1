#include "base/json_scan.h"

#include "base/buf.h"
#include "base/json.h"
#include "base/testing.h"

#define MOST_ITEMS 5

/* The items between bars, or else what is wrong. */
static Str scan(const char *text)
{
    JsonTexts items;
    Error err = {0};
    if (!json_scan_items(arena, str_from(text), "events", MOST_ITEMS, &items, &err))
        return str_eq(str_from(err.message), STR("invalid JSON")) ? STR("invalid JSON")
                                                                  : STR("refused");
    Str joined = STR("|");
    for (size_t i = 0; i < items.count; i++)
        joined = ARENA_CONCAT(arena, joined, items.items[i].text, STR("|"));
    return joined;
}

TEST(items_are_the_very_bytes_that_were_given)
{
    CHECK_STR(scan("{\"events\":[]}"), "|");
    CHECK_STR(scan(" {\n\"events\" : [ {\"a\" : 1.50} ,\t[2, 3] , null ] } "),
              "|{\"a\" : 1.50}|[2, 3]|null|");
    CHECK_STR(scan("\xef\xbb\xbf{\"events\":[1]}"), "|1|");
}

TEST(punctuation_in_a_string_is_only_text)
{
    CHECK_STR(scan("{\"events\":[\"],:}\",\"\\\"]\",\"\\\\\",2]}"),
              "|\"],:}\"|\"\\\"]\"|\"\\\\\"|2|");
}

TEST(the_member_is_found_as_any_other_would_be)
{
    CHECK_STR(scan("{\"a\":{\"events\":[0]},\"b\":\"events\",\"EVENTS\":[1],\"c\":[2]}"), "|1|");
    CHECK_STR(scan("{\"\\u0065vents\":[1]}"), "|1|");
}

TEST(an_item_that_is_not_json_is_left_to_fail_by_itself)
{
    CHECK_STR(scan("{\"events\":[1,{\"a\":tru,},\"\xff\",2]}"), "|1|{\"a\":tru,}|\"\xff\"|2|");
    CHECK_STR(scan("{\"events\":[{\"a\":1} x,{}{},{\"b\":2}]}"), "|{\"a\":1} x|{}{}|{\"b\":2}|");
}

TEST(a_fault_outside_the_items_fails_the_whole)
{
    const char *texts[] = {"",
                           "{\"events\":[1,]}",
                           "{\"events\":[,1]}",
                           "{\"events\":[1:2]}",
                           "{\"events\":[1}",
                           "{\"events\":[{]",
                           "{\"events\":[\"",
                           "{\"events\":[\"\\",
                           "{\"events\":[1]",
                           "{\"events\":[1]} x",
                           "{\"a\":tru,\"events\":[1]}"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        CHECK_STR(scan(texts[i]), "invalid JSON");
}

TEST(there_must_be_one_such_array_and_not_too_long)
{
    CHECK_STR(scan("{\"events\":[1,2,3,4,5]}"), "|1|2|3|4|5|");
    const char *texts[] = {"{\"events\":[1,2,3,4,5,6]}", "{}", "[1]", "{\"events\":{}}",
                           "{\"events\":[1],\"Events\":[2]}"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        CHECK_STR(scan(texts[i]), "refused");
}

/* Beside the real parser. */

static unsigned seed;

static size_t below(size_t limit)
{
    return (size_t)rand_r(&seed) % limit;
}

#define ANY_OF(array) ((array)[below(COUNT_OF(array))])

static void add_string(Buf *text)
{
    static const char *const pieces[] = {"a", "é", "\\\"", "\\\\", "\\u005d", "[",
                                         "]", "{", "}",    ",",    ":",       " "};
    buf_add_char(text, '"');
    for (size_t left = below(5); left > 0; left--)
        buf_add(text, str_from(ANY_OF(pieces)));
    buf_add_char(text, '"');
}

static void add_value(Buf *text, int depth);

static void add_container(Buf *text, bool is_object, int depth)
{
    buf_add_char(text, is_object ? '{' : '[');
    for (size_t i = 0, count = below(MOST_ITEMS); i < count; i++) {
        buf_add(text, i ? STR(",") : STR(""));
        if (is_object) {
            add_string(text);
            buf_add_char(text, ':');
        }
        add_value(text, depth - 1);
    }
    buf_add_char(text, is_object ? '}' : ']');
}

static void add_value(Buf *text, int depth)
{
    static const char *const spaces[] = {"", "", " ", "\r\n\t"};
    static const char *const scalars[] = {"0", "-1.50e3", "true", "null"};
    buf_add(text, str_from(ANY_OF(spaces)));
    size_t kind = below(depth > 0 ? 4 : 2);
    if (kind == 0)
        buf_add(text, str_from(ANY_OF(scalars)));
    else if (kind == 1)
        add_string(text);
    else
        add_container(text, kind == 2, depth);
    buf_add(text, str_from(ANY_OF(spaces)));
}

/* Of its exact size, so that a sanitizer sees any read past either end. */
static char *new_document(size_t *size)
{
    static const char damage[] = "[]{}\",:\\ x";
    Buf text = {0};
    buf_add(&text, STR("{\"before\":"));
    add_value(&text, 2);
    buf_add(&text, STR(",\"events\":"));
    add_container(&text, false, 3);
    buf_add(&text, STR(",\"after\":"));
    add_value(&text, 2);
    buf_add_char(&text, '}');
    for (size_t left = below(3); left > 0; left--)
        text.ptr[below(text.len)] = damage[below(sizeof damage - 1)];
    *size = below(10) ? text.len : 1 + below(text.len);
    char *exact = memcpy(must(malloc(*size)), text.ptr, *size);
    buf_free(&text);
    return exact;
}

/* Each gives the items, written compactly, or nothing if any of the text is refused. */
static Str read_whole(Str text)
{
    Json *root;
    Error err = {0};
    if (!json_parse(arena, text, &root, &err) || !yyjson_is_arr(json_field(root, "events")))
        return STR("");
    Str items = STR("|");
    JSON_EACH_ITEM(item, json_field(root, "events"))
        items = ARENA_CONCAT(arena, items, json_text(arena, item), STR("|"));
    return items;
}

static Str read_by_scanning(Str text)
{
    JsonTexts found;
    Error err = {0};
    if (!json_scan_items(arena, text, "events", SIZE_MAX, &found, &err))
        return STR("");
    Str items = STR("|");
    for (size_t i = 0; i < found.count; i++) {
        Json *item, *given = found.items[i].root;
        bool is_sound = json_parse(arena, found.items[i].text, &item, &err);
        CHECK_EQ(given != NULL, is_sound && yyjson_is_obj(item));
        if (!is_sound)
            return STR("");
        if (given)
            CHECK(str_eq(json_text(arena, given), json_text(arena, item)));
        items = ARENA_CONCAT(arena, items, json_text(arena, item), STR("|"));
    }
    return items;
}

TEST(scanning_and_then_parsing_each_item_agrees_with_parsing_the_whole)
{
    enum { DOCUMENTS = 10000 };
    int accepted = 0;
    seed = 1;
    for (int i = 0; i < DOCUMENTS; i++) {
        size_t size;
        char *text = new_document(&size);
        Str expected = read_whole((Str){text, size});
        CHECK_STR(read_by_scanning((Str){text, size}), expected.ptr);
        accepted += expected.len > 0;
        free(text);
        arena_release(arena);
    }
    CHECK(accepted > DOCUMENTS / 4 && accepted < DOCUMENTS * 3 / 4);
}
