#include "base/json_scan.h"

#include "base/encoding.h"

/* From an opening quote to its closing one, or to the end. */
static size_t end_of_string(Str text, size_t at)
{
    for (;;) {
        const char *quote = memchr(text.ptr + at + 1, '"', text.len - at - 1);
        if (!quote)
            return text.len;
        at = quote - text.ptr;
        size_t backslashes = 0;
        while (text.ptr[at - 1 - backslashes] == '\\')
            backslashes++;
        if (backslashes % 2 == 0)
            return at;
    }
}

/* Takes what comes before the next comma, colon or closing bracket at this level, and returns that
 * character, which it takes too. At the end it is NUL. */
static char take_piece(Str *rest, Str *piece)
{
    size_t at = 0;
    for (size_t depth = 0; at < rest->len; at++) {
        char c = rest->ptr[at];
        bool closes = c == ']' || c == '}';
        if (depth == 0 && (closes || c == ',' || c == ':'))
            break;
        if (c == '"')
            at = end_of_string(*rest, at);
        depth += (c == '[' || c == '{') - closes;
    }
    bool has_ended = at >= rest->len;
    char delimiter = (char)(has_ended ? 0 : rest->ptr[at]);
    *piece = str_trim((Str){rest->ptr, MIN(at, rest->len)});
    *rest = str_skip(*rest, has_ended ? rest->len : at + 1);
    return delimiter;
}

/* A key may be spelt with escapes, of six bytes for each letter. */
static bool is_named(Str key, const char *name)
{
    Arena scratch = {0};
    Json *value;
    Error ignored = {0};
    bool is_it = key.len <= 6 * strlen(name) + 2 && json_parse(&scratch, key, &value, &ignored) &&
                 str_eq_fold(json_str(value), str_from(name));
    arena_release(&scratch);
    return is_it;
}

/* Leaves *rest just inside the array. */
static bool find_array(Str *rest, const char *name)
{
    Str key, value;
    if (!str_drop_prefix(rest, STR("{")))
        return false;
    while (take_piece(rest, &key) == ':') {
        *rest = str_trim(*rest);
        if (is_named(key, name))
            return str_drop_prefix(rest, STR("["));
        if (take_piece(rest, &value) != ',')
            break;
    }
    return false;
}

static bool fail_unreadable(Arena *arena, Str text, const char *name, Error *err)
{
    Json *root;
    return json_parse(arena, text, &root, err) && fail_field(err, "%s must be an array", name);
}

/* As take_piece(), but an object that parses is not gone through a second time. */
static char take_item(JsonSeries *series, Str *rest, JsonText *item)
{
    *rest = str_trim(*rest);
    Str start = *rest, after_object;
    *item = json_series_take(series, start.ptr);
    if (item->root) {
        *rest = str_skip(start, item->text.len);
        char delimiter = take_piece(rest, &after_object);
        if (after_object.len == 0)
            return delimiter;
    }
    *rest = start;
    item->root = NULL;
    return take_piece(rest, &item->text);
}

/* Leaves *rest just past the array, or stops at one item too many. False if it is malformed. */
static bool take_items(Arena *arena, Str *rest, size_t max_items, JsonTexts *items)
{
    JsonSeries series = json_series_begin(arena, *rest);
    bool ok = true;
    for (char delimiter = ','; ok && delimiter != ']' && items->count <= max_items;) {
        JsonText item;
        delimiter = take_item(&series, rest, &item);
        bool is_empty_array = delimiter == ']' && !item.text.len && !items->count;
        ok = (delimiter == ',' || delimiter == ']') && (item.text.len || is_empty_array);
        if (item.text.len)
            ARENA_APPEND(arena, items->items, items->count, item);
    }
    json_series_end(&series);
    return ok;
}

bool json_scan_items(Arena *arena, Str text, const char *name, size_t max_items, JsonTexts *items,
                     Error *err)
{
    text = str_trim(utf8_skip_bom(text));
    Str rest = text;
    if (!find_array(&rest, name))
        return fail_unreadable(arena, text, name, err);
    Str before = {text.ptr, rest.ptr - text.ptr};

    *items = (JsonTexts){0};
    if (!take_items(arena, &rest, max_items, items))
        return fail_unreadable(arena, text, name, err);
    if (items->count > max_items)
        return fail_field(err, "%s may have at most %zu items", name, max_items);

    Json *root;
    if (!json_parse(arena, ARENA_CONCAT(arena, before, STR("]"), rest), &root, err))
        return false;
    size_t namesakes = 0;
    JSON_EACH_MEMBER(key, value, root)
        namesakes += str_eq_fold(json_str(key), str_from(name));
    return namesakes == 1 || fail_field(err, "%s is given twice", name);
}
