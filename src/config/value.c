#include "config/value.h"

#include "base/buf.h"

#include <inttypes.h>

#define MAX_QUOTED_BYTES 40

static const SettingChoice booleans[] = {
    {"true", true},
    {"True", true},
    {"TRUE", true},
    {"t", true},
    {"T", true},
    {"1", true},
    {"false", false},
    {"False", false},
    {"FALSE", false},
    {"f", false},
    {"F", false},
    {"0", false},
    {0},
};

static Str choices_in_words(Arena *arena, const SettingChoice *choices)
{
    Buf words = {0};
    for (const SettingChoice *choice = choices; choice->name; choice++) {
        if (choice > choices)
            buf_add(&words, choice[1].name ? STR(", ") : STR(" or "));
        buf_add(&words, str_from(choice->name));
    }
    return buf_finish(&words, arena);
}

static Str range_in_words(Arena *arena, const char *what, const Setting *setting)
{
    if (setting->min == NO_MINIMUM)
        return arena_printf(arena, "%s up to %" PRId64, what, setting->max);
    return arena_printf(arena, "%s from %" PRId64 " to %" PRId64, what, setting->min, setting->max);
}

Str value_rule(Arena *arena, const Setting *setting)
{
    switch (setting->type) {
    case TYPE_BOOL:
    case TYPE_TURN_OFF:
        return STR("true or false");
    case TYPE_CHOICE:
        return choices_in_words(arena, setting->choices);
    case TYPE_INT:
        return range_in_words(arena, "a whole number", setting);
    case TYPE_INT_LIST:
        return range_in_words(arena, "a list of whole numbers", setting);
    default:
        return (Str){0};
    }
}

/* Quotes only the first line: after a misplaced quote, the next ones may hold a secret. */
static bool fail_rule(Arena *arena, const Setting *setting, Str text, Error *err)
{
    Str quoted = str_cut(&text, '\n');
    quoted.len = MIN(quoted.len, MAX_QUOTED_BYTES);
    return fail(err, ERR_INVALID, "must be %s, not \"%.*s\"", value_rule(arena, setting).ptr,
                STR_ARG(quoted));
}

static bool parse_text(Arena *arena, const Setting *setting, Str text, Str *out, Error *err)
{
    if (setting->trim)
        text = str_trim(text);
    if (str_contains(text, STR("\0")))
        return fail(err, ERR_INVALID, "must not contain a NUL character");
    if (setting->one_line && (str_has_control(text) || str_contains(text, STR("\t"))))
        return fail(err, ERR_INVALID, "must not contain a line break or other control character");
    if (setting->one_line && !str_is_utf8(text))
        return fail(err, ERR_INVALID, "must be UTF-8 text");
    *out = arena_copy(arena, text);
    return true;
}

static bool parse_word(Arena *arena, const Setting *setting, const SettingChoice *words, Str text,
                       int *out, Error *err)
{
    for (const SettingChoice *word = words; word->name; word++) {
        if ((setting->any_case ? str_eq_fold : str_eq)(str_trim(text), str_from(word->name))) {
            *out = word->value;
            return true;
        }
    }
    return fail_rule(arena, setting, text, err);
}

static bool parse_bool(Arena *arena, const Setting *setting, Str text, bool *out, Error *err)
{
    int value = 0;
    if (!parse_word(arena, setting, booleans, text, &value, err))
        return false;
    *out = value;
    return true;
}

static bool parse_turn_off(Arena *arena, const Setting *setting, Str text, Str *target, Error *err)
{
    bool off;
    if (!parse_bool(arena, setting, text, &off, err))
        return false;
    if (off && !target->ptr)
        *target = STR("");
    return true;
}

static bool parse_int(Arena *arena, const Setting *setting, Str text, int64_t *out, Error *err)
{
    if (setting->empty_is_off && !str_trim(text).len) {
        *out = SETTING_OFF;
        return true;
    }
    int64_t value;
    if (!str_to_int(str_trim(text), &value) || value < setting->min || value > setting->max)
        return fail_rule(arena, setting, text, err);
    if (value > 0 || !setting->zero_is_default)
        *out = value;
    return true;
}

/* Trimmed, and without the blank ones that a trailing comma leaves. */
static StrList items_of(Arena *arena, const Assignment *given)
{
    StrList written = given->items;
    for (Str rest = given->text; rest.ptr;)
        ARENA_APPEND(arena, written.items, written.count, str_cut(&rest, ','));

    StrList items = {0};
    for (size_t i = 0; i < written.count; i++) {
        Str item = str_trim(written.items[i]);
        if (item.len)
            ARENA_APPEND(arena, items.items, items.count, item);
    }
    return items;
}

static bool parse_text_list(Arena *arena, const Assignment *given, StrList *out, Error *err)
{
    StrList items = items_of(arena, given);
    Str *texts = ARENA_ARRAY(arena, Str, items.count);
    for (size_t i = 0; i < items.count; i++)
        if (!parse_text(arena, given->setting, items.items[i], &texts[i], err))
            return fail_within(err, "item %zu", i + 1);
    *out = (StrList){texts, items.count};
    return true;
}

static bool parse_int_list(Arena *arena, const Assignment *given, IntList *out, Error *err)
{
    StrList items = items_of(arena, given);
    int64_t *numbers = ARENA_ARRAY(arena, int64_t, items.count);
    for (size_t i = 0; i < items.count; i++)
        if (!parse_int(arena, given->setting, items.items[i], &numbers[i], err))
            return false;
    *out = (IntList){numbers, items.count};
    return true;
}

/* Like str_cut() at a comma, except that \, stands for a comma within the item. */
static Str cut_escaped_item(Arena *arena, Str *rest)
{
    Buf item = {0};
    Str part = str_cut(rest, ',');
    for (; rest->ptr && str_ends_with(part, STR("\\")); part = str_cut(rest, ','))
        buf_printf(&item, "%.*s,", (int)part.len - 1, part.ptr);
    buf_add(&item, part);
    return str_trim(buf_finish(&item, arena));
}

static bool add_pair(Arena *arena, const Setting *setting, StrPair pair, StrMap *map, Error *err)
{
    enum { MAX_PAIRS = 256 };
    if (!parse_text(arena, setting, str_trim(pair.key), &pair.key, err) ||
        !parse_text(arena, setting, str_trim(pair.value), &pair.value, err))
        return false;
    if (strmap_has(*map, pair.key))
        return fail(err, ERR_INVALID, "names \"%s\" twice", pair.key.ptr);
    if (map->count == MAX_PAIRS)
        return fail(err, ERR_INVALID, "has more than %d entries", MAX_PAIRS);
    strmap_set(arena, map, pair.key, pair.value);
    return true;
}

static bool parse_text_map(Arena *arena, const Assignment *given, StrMap *out, Error *err)
{
    StrMap map = {0};
    for (size_t i = 0; i < given->pairs.count; i++)
        if (!add_pair(arena, given->setting, given->pairs.pairs[i], &map, err))
            return false;
    for (Str rest = given->text; rest.ptr;) {
        Str value = cut_escaped_item(arena, &rest);
        if (!value.len)
            continue;
        Str name = str_cut(&value, '=');
        if (!name.len || !value.ptr)
            return fail(err, ERR_INVALID,
                        "must be name=value pairs between commas; write a comma in a value as \\,");
        if (!add_pair(arena, given->setting, (StrPair){name, value}, &map, err))
            return false;
    }
    *out = map;
    return true;
}

/* Split at its commas, ["a","b"] would be two items that each keep a bracket and their quotes. */
static bool check_no_brackets(Str text, Error *err)
{
    text = str_trim(text);
    if (str_starts_with(text, STR("[")) && str_ends_with(text, STR("]")))
        return fail(err, ERR_INVALID, "must be written as a,b with no brackets");
    return true;
}

static bool check_shape(SettingType type, Shape shape, Error *err)
{
    if (shape == SHAPE_TEXT)
        return true;
    if (type == TYPE_TEXT_LIST || type == TYPE_INT_LIST)
        return shape == SHAPE_LIST || fail(err, ERR_INVALID, "must be a list of single values");
    if (type == TYPE_TEXT_MAP)
        return shape == SHAPE_MAP ||
               fail(err, ERR_INVALID, "must map names to text; put a template in quotes");
    return fail(err, ERR_INVALID, "must be a single value; if it starts with [ or {, quote it");
}

static bool parse(Settings *settings, const Assignment *given, Error *err)
{
    const Setting *setting = given->setting;
    Arena *arena = &settings->arena;
    void *member = (char *)settings + setting->offset;
    switch (setting->type) {
    case TYPE_TEXT:
        return parse_text(arena, setting, given->text, member, err);
    case TYPE_BOOL:
        return parse_bool(arena, setting, given->text, member, err);
    case TYPE_INT:
        return parse_int(arena, setting, given->text, member, err);
    case TYPE_CHOICE:
        return parse_word(arena, setting, setting->choices, given->text, member, err);
    case TYPE_TEXT_LIST:
        return check_no_brackets(given->text, err) && parse_text_list(arena, given, member, err);
    case TYPE_INT_LIST:
        return check_no_brackets(given->text, err) && parse_int_list(arena, given, member, err);
    case TYPE_TEXT_MAP:
        return parse_text_map(arena, given, member, err);
    case TYPE_TURN_OFF:
        return parse_turn_off(arena, setting, given->text, member, err);
    }
    panic("a setting has no type");
}

bool value_assign(Settings *settings, const Assignment *given, Error *err)
{
    const Setting *setting = given->setting;
    if (check_shape(setting->type, given->shape, err) && parse(settings, given, err) &&
        (!setting->check || setting->check(settings, err)))
        return true;
    return assignment_blame(given, err);
}

void value_assign_default(Settings *settings, const Setting *setting)
{
    Error err = {0};
    Assignment fallback = {.setting = setting, .text = str_from(setting->fallback)};
    if (setting->fallback && !parse(settings, &fallback, &err))
        panic("a setting's default breaks its own rule");
}
