#include "cli/help.h"

#include "cli/commands.h"
#include "config/help.h"

#define HELP_COLUMN 22

Str help_spell_flag(Arena *arena, const Flag *flag)
{
    Str letter = flag->letter ? arena_printf(arena, "-%c, ", flag->letter) : STR("");
    return ARENA_CONCAT(arena, letter, STR("--"), str_from(flag->name),
                        flag->value ? STR(" ") : STR(""), str_from(flag->value));
}

Str help_describe(Arena *arena, const Command *command)
{
    return command->description ? str_from(command->description)
                                : arena_printf(arena, "%s.", command->summary);
}

static void print_row(const char *term, const char *help)
{
    print_wrapped(stdout, printf("  %s ", term), HELP_COLUMN, str_from(help));
}

void help_print_overview(void)
{
    puts("Postern " PRODUCT_SUMMARY ".\n\n"
         "Usage: postern COMMAND [--help]\n"
         "       postern --help | --version\n");
    COMMANDS_EACH(command)
        printf("  %-14s%s\n", command->name, command->summary);
}

void help_print_command(const Command *command)
{
    const char *label = "Usage:";
    for (Str forms = str_from(command->forms); forms.ptr; label = "") {
        Str form = str_cut(&forms, '\n');
        int column = printf("%-6s postern %s", label, command->name);
        print_wrapped(stdout, column, column + 1, form);
    }
    Arena arena = {0};
    putchar('\n');
    print_wrapped(stdout, 0, 0, help_describe(&arena, command));
    putchar('\n');
    ROWS_EACH(verb, command->verbs)
        print_row(verb->name, verb->help);
    ROWS_EACH(flag, command->flags)
        print_row(help_spell_flag(&arena, flag).ptr, flag->help);
    arena_release(&arena);
    if (command->lists_settings) {
        putchar('\n');
        settings_print_help(stdout);
    }
}
