#include "config/help.h"

#include "base/buf.h"
#include "config/value.h"

#define HELP_INDENT 6
#define HELP_WIDTH 80

Str setting_with_default(Arena *arena, const Setting *setting)
{
    return ARENA_CONCAT(arena, str_from(setting->variable), setting->fallback ? STR("=") : STR(""),
                        str_from(setting->fallback));
}

Str setting_describe(Arena *arena, const Setting *setting)
{
    Buf text = {0};
    buf_add(&text, str_from(setting->help));
    Str rule = value_rule(arena, setting);
    if (rule.len)
        buf_printf(&text, " Takes %s.", rule.ptr);
    if (setting->type == TYPE_TEXT_LIST)
        buf_add(&text, STR(" Takes a list."));
    if (setting->type == TYPE_TEXT_MAP)
        buf_add(&text, STR(" Takes a map."));
    if (setting->empty_is_off)
        buf_add(&text, STR(" Empty turns it off."));
    if (setting->mask)
        buf_add(&text, STR(" A secret."));
    return buf_finish(&text, arena);
}

void print_wrapped(FILE *out, int column, int indent, Str text)
{
    while (text.len) {
        Str word = str_cut(&text, ' ');
        if (column + 1 + word.len > HELP_WIDTH) {
            fputc('\n', out);
            column = 0;
        }
        int gap = column < indent ? indent - column : column > 0;
        column += fprintf(out, "%*s%.*s", gap, "", STR_ARG(word));
    }
    fputc('\n', out);
}

void settings_print_help(FILE *out)
{
    Arena arena = {0};
    print_wrapped(out, 0, 0, STR(SETTINGS_INTRODUCTION));
    SETTINGS_EACH(setting) {
        if (setting->status == SETTING_HEADING && setting[1].status == SETTING_ACTIVE)
            fprintf(out, "\n%s:\n", setting->title);
        if (setting->status != SETTING_ACTIVE)
            continue;
        fprintf(out, "  %s\n", setting_with_default(&arena, setting).ptr);
        print_wrapped(out, 0, HELP_INDENT, setting_describe(&arena, setting));
    }
    arena_release(&arena);
}
