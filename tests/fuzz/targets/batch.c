/* The scan of a batch, against yyjson's reading of the whole. */
#include "target.h"

#include "base/json.h"
#include "base/json_scan.h"

#define MAX_ITEMS 8

FUZZ_SEEDS(STR_INIT("{\"events\":[]}"),
           STR_INIT("{\"events\":[{\"a\":\"]\\\\\",\"b\":[1,{}]},\"\\\",\",null,1e3]}"),
           STR_INIT(" {\"x\":{\"events\":[1]}, \"EV\\u0065nts\" :\n[ {} , {oops} ] ,\"y\":[]} "));

/* NULL unless the text is JSON with one such member, and that is a short array. */
static Json *expected_items(Arena *arena, Str text)
{
    Json *root = json_parse_own(arena, text);
    size_t namesakes = 0;
    JSON_EACH_MEMBER(key, value, root)
        namesakes += str_eq_fold(json_str(key), STR("events"));
    Json *items = json_field(root, "events");
    return namesakes == 1 && yyjson_is_arr(items) && yyjson_arr_size(items) <= MAX_ITEMS ? items
                                                                                         : NULL;
}

bool fuzz_target(Arena *arena, Str input)
{
    Json *expected = expected_items(arena, input);
    JsonTexts items;
    Error err = {0};
    if (!json_scan_items(arena, input, "events", MAX_ITEMS, &items, &err)) {
        HOLDS(!expected);
        return REFUSED(err);
    }

    HOLDS(items.count <= MAX_ITEMS);
    for (size_t i = 0; i < items.count; i++)
        HOLDS(items.items[i].text.len && lies_within(items.items[i].text, input));
    HOLDS(!expected || items.count == yyjson_arr_size(expected));
    const JsonText *found = items.items;
    JSON_EACH_ITEM(item, expected) {
        Str wanted = json_text(arena, item);
        HOLDS(str_eq(json_text(arena, json_parse_own(arena, found->text)), wanted));
        HOLDS(!yyjson_is_obj(item) || str_eq(json_text(arena, found->root), wanted));
        found++;
    }
    return true;
}
