#include "config/listing.h"

#include "base/buf.h"
#include "base/json_writer.h"
#include "config/table.h"

#include <inttypes.h>

#define MASK STR("********") /* The same for every secret, so that it hides the length too. */
#define UNSET STR("(unset)")

/* Masks up to the last @ before the next URL, since people paste passwords without escaping them.
 * A user name with no password is a token, and goes too. */
static Str mask_passwords(Arena *arena, Str urls)
{
    Buf masked = {0};
    while (urls.len) {
        const char *scheme_end = strstr(urls.ptr, "://");
        Str part = urls;
        if (scheme_end)
            part.len = scheme_end + strlen("://") - part.ptr;
        urls = str_skip(urls, part.len);

        const char *at = memrchr(part.ptr, '@', part.len);
        if (at) {
            const char *colon = memchr(part.ptr, ':', at - part.ptr);
            buf_add(&masked, (Str){part.ptr, colon ? colon + 1 - part.ptr : 0});
            buf_add(&masked, MASK);
            part = str_skip(part, at - part.ptr);
        }
        buf_add(&masked, part);
    }
    return buf_finish(&masked, arena);
}

/* As it is, unless that would hide something or break the line; then as a JSON string. */
static Str visible(Arena *arena, Str text)
{
    if (text.len && !str_has_control(text) && str_trim(text).len == text.len)
        return text;
    Str array = json_from_strlist(arena, (StrList){&text, 1});
    return (Str){array.ptr + 1, array.len - 2};
}

static Str show_text(Arena *arena, SettingMask mask, Str text)
{
    if (!text.ptr)
        return UNSET;
    if (mask == MASK_ALL)
        return MASK;
    return visible(arena, mask == MASK_URL_PASSWORD ? mask_passwords(arena, text) : text);
}

static Str show_choice(const SettingChoice *choices, int value)
{
    while (choices->name && choices->value != value)
        choices++;
    return choices->name ? str_from(choices->name) : UNSET;
}

static Str show_numbers(Arena *arena, IntList list)
{
    JsonOut array = json_new_array(arena);
    for (size_t i = 0; i < list.count; i++)
        json_add_int(array, NULL, list.items[i]);
    return json_write(array);
}

static Str show(Arena *arena, const Settings *settings, const Setting *setting)
{
    const void *member = (const char *)settings + setting->offset;
    switch (setting->type) {
    case TYPE_TEXT:
    case TYPE_TURN_OFF:
        return show_text(arena, setting->mask, *(const Str *)member);
    case TYPE_BOOL:
        return *(const bool *)member ? STR("true") : STR("false");
    case TYPE_INT:
        return arena_printf(arena, "%" PRId64, *(const int64_t *)member);
    case TYPE_CHOICE:
        return show_choice(setting->choices, *(const int *)member);
    case TYPE_TEXT_LIST:
        return json_from_strlist(arena, *(const StrList *)member);
    case TYPE_INT_LIST:
        return show_numbers(arena, *(const IntList *)member);
    case TYPE_TEXT_MAP:
        return json_from_strmap(arena, *(const StrMap *)member);
    }
    panic("a setting has no type");
}

void settings_print_list(const Settings *settings, FILE *out)
{
    Arena arena = {0};
    StrMap lines = {0};
    int width = 0;
    SETTINGS_EACH(setting) {
        if (setting->status != SETTING_ACTIVE)
            continue;
        Str variable = str_from(setting->variable);
        strmap_set(&arena, &lines, variable, show(&arena, settings, setting));
        width = MAX(width, (int)variable.len);
    }
    for (size_t i = 0; i < lines.count; i++)
        fprintf(out, "%-*s  %.*s\n", width, lines.pairs[i].key.ptr, STR_ARG(lines.pairs[i].value));
    arena_release(&arena);
}
