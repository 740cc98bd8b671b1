#include "base/json.h"

#include "base/encoding.h"
#include "base/json_writer.h"

#include <ctype.h>

#define READ_FLAGS (YYJSON_READ_INSITU | YYJSON_READ_NUMBER_AS_RAW)

static bool fail_syntax(Error *err)
{
    return fail(err, ERR_INVALID, "invalid JSON");
}

/* yyjson lays values out flat, each container followed by its contents, and sets no limit of its
 * own. Ours protects whatever walks the tree by recursion. */
static bool is_too_deep(yyjson_doc *doc)
{
    Json *ends[JSON_MAX_DEPTH];
    size_t depth = 0;
    if (doc->val_read <= JSON_MAX_DEPTH)
        return false;
    for (Json *value = doc->root; value < doc->root + doc->val_read; value++) {
        if (!yyjson_is_ctn(value))
            continue;
        while (depth && ends[depth - 1] <= value)
            depth--;
        if (depth == JSON_MAX_DEPTH)
            return true;
        ends[depth++] = unsafe_yyjson_get_next(value);
    }
    return false;
}

static char *padded_copy(Arena *arena, Str text)
{
    static const char padding[YYJSON_PADDING_SIZE];
    return (char *)ARENA_CONCAT(arena, text, {padding, sizeof padding}).ptr;
}

/* yyjson guesses how many values there are, and grows its array as needed. The arena would keep
 * each array that it outgrew, so it reads on the heap and the values are then moved. */
static Json *move_to_arena(Arena *arena, yyjson_doc *doc)
{
    Json *root = NULL;
    if (doc && !is_too_deep(doc)) {
        size_t size = doc->val_read * sizeof(Json);
        root = memcpy(arena_alloc(arena, size), doc->root, size);
    }
    yyjson_doc_free(doc);
    return root;
}

bool json_parse(Arena *arena, Str text, Json **root, Error *err)
{
    text = utf8_skip_bom(text);
    yyjson_read_err problem = {0};
    Json *parsed = move_to_arena(
        arena, yyjson_read_opts(padded_copy(arena, text), text.len, READ_FLAGS, NULL, &problem));
    if (parsed) {
        *root = parsed;
        return true;
    }

    fail_syntax(err);
    if (problem.code == YYJSON_READ_SUCCESS)
        error_add_detail(err, "nested deeper than %d levels", JSON_MAX_DEPTH);
    else if (text.len == 0)
        error_add_detail(err, "the text is empty");
    else if (!str_is_utf8(text))
        error_add_detail(err, "not valid UTF-8 at byte %zu", str_utf8_prefix(text));
    else
        error_add_detail(err, "%s at byte %zu", problem.msg, problem.pos);
    return false;
}

Json *json_parse_own(Arena *arena, Str text)
{
    Json *json;
    Error ignored;
    return text.len && json_parse(arena, text, &json, &ignored) ? json : NULL;
}

JsonSeries json_series_begin(Arena *arena, Str text)
{
    return (JsonSeries){arena, text, padded_copy(arena, text), must(yyjson_alc_dyn_new())};
}

JsonText json_series_take(JsonSeries *series, const char *start)
{
    size_t at = start - series->text.ptr;
    if (at == series->text.len || *start != '{') /* A number would put a NUL past its own end. */
        return (JsonText){0};
    yyjson_doc *doc = yyjson_read_opts(series->copy + at, series->text.len - at,
                                       READ_FLAGS | YYJSON_READ_STOP_WHEN_DONE, series->heap, NULL);
    Str text = {start, yyjson_doc_get_read_size(doc)};
    return (JsonText){text, move_to_arena(series->arena, doc)};
}

void json_series_end(JsonSeries *series)
{
    yyjson_alc_dyn_free(series->heap);
}

Str json_str(Json *value)
{
    return yyjson_is_str(value) ? (Str){yyjson_get_str(value), yyjson_get_len(value)} : (Str){0};
}

bool json_is_number(Json *value)
{
    return yyjson_is_raw(value);
}

double json_number(Json *value)
{
    return json_is_number(value) ? strtod(yyjson_get_raw(value), NULL) : 0;
}

bool json_to_int(Json *value, int64_t *out)
{
    return json_is_number(value) &&
           str_to_int((Str){yyjson_get_raw(value), yyjson_get_len(value)}, out);
}

Str json_text(Arena *arena, Json *value)
{
    yyjson_alc allocator = json_allocator(arena);
    Str text = {0};
    if (value)
        text.ptr = must(yyjson_val_write_opts(value, 0, &allocator, &text.len, NULL));
    return text;
}

Json *json_field(Json *object, const char *name)
{
    Str wanted = str_from(name);
    Json *found = NULL;
    JSON_EACH_MEMBER(key, value, object)
        if (yyjson_get_len(key) == wanted.len && str_eq_fold(json_str(key), wanted))
            found = value;
    return found;
}

static size_t skip_space_backwards(Str text, size_t end)
{
    while (isspace((unsigned char)text.ptr[end - 1]))
        end--;
    return end;
}

/* yyjson records no positions. But it parsed a copy in place, so each key points just past its
 * opening quote in that copy, and a value is what lies between its key and the next. */
Str json_field_source(Json *root, Str text, const char *name)
{
    Json *value = json_field(root, name);
    if (!value)
        return (Str){0};
    text = utf8_skip_bom(text);
    size_t first_key = (const char *)memchr(text.ptr, '"', text.len) + 1 - text.ptr;
    const char *copy = yyjson_get_str(root + 1) - first_key;

    size_t start = yyjson_get_str(value - 1) - copy;
    while (text.ptr[start] != '"')
        start += text.ptr[start] == '\\' ? 2 : 1;
    while (text.ptr[start] != ':')
        start++;

    Json *next_key = unsafe_yyjson_get_next(value);
    bool is_last = next_key == unsafe_yyjson_get_next(root);
    size_t limit = is_last ? text.len : (size_t)(yyjson_get_str(next_key) - copy - 1);
    size_t comma_or_brace = skip_space_backwards(text, limit) - 1;
    return str_trim((Str){text.ptr + start + 1, comma_or_brace - start - 1});
}

bool json_fail_type(Error *err, const char *name, const char *expected)
{
    fail_syntax(err);
    error_add_detail(err, "%s must be %s", name, expected);
    return false;
}

bool json_is_absent(Json *value)
{
    return !value || yyjson_is_null(value);
}

bool json_read_str(Json *object, const char *name, Str *out, Error *err)
{
    Json *value = json_field(object, name);
    if (!yyjson_is_str(value))
        return json_is_absent(value) || json_fail_type(err, name, "a string");
    *out = json_str(value);
    return true;
}

bool json_read_bool(Json *object, const char *name, bool *out, Error *err)
{
    Json *value = json_field(object, name);
    if (!yyjson_is_bool(value))
        return json_is_absent(value) || json_fail_type(err, name, "true or false");
    *out = yyjson_get_bool(value);
    return true;
}

bool json_read_time(Json *object, const char *name, Micros *out, Error *err)
{
    Str text = {0};
    if (!json_read_str(object, name, &text, err))
        return false;
    if (text.ptr && !time_parse(text, out))
        return fail(err, ERR_INVALID, "invalid %s: expected RFC 3339, such as 2024-01-15T09:30:00Z",
                    name);
    return true;
}

StrMap json_to_strmap(Arena *arena, Json *object)
{
    StrPair *pairs = ARENA_ARRAY(arena, StrPair, yyjson_obj_size(object));
    size_t count = 0;
    JSON_EACH_MEMBER(key, value, object)
        pairs[count++] =
            (StrPair){arena_copy(arena, json_str(key)), arena_copy(arena, json_str(value))};
    return strmap_from_pairs(pairs, count);
}

StrList json_to_strlist(Arena *arena, Json *array)
{
    Str *items = ARENA_ARRAY(arena, Str, yyjson_arr_size(array));
    size_t count = 0;
    JSON_EACH_ITEM(item, array)
        items[count++] = arena_copy(arena, json_str(item));
    return (StrList){items, count};
}
