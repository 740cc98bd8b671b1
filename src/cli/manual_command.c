/* `postern manual`: postern(1), in roff, from the tables of commands and settings. */
#include "cli/commands.h"
#include "cli/help.h"
#include "config/help.h"

static const char opening[] =
    ".TH POSTERN 1 \"\" \"Postern " POSTERN_VERSION "\"\n"
    ".nh\n"
    ".ad l\n"
    ".SH NAME\n"
    "postern \\- " PRODUCT_SUMMARY "\n"
    ".SH SYNOPSIS\n"
    ".B postern\n"
    ".I command\n"
    ".RI [ options ]\n"
    ".br\n"
    ".B postern \\-\\-help | \\-\\-version\n"
    ".SH DESCRIPTION\n"
    "Postern takes events by HTTP or from a queue, stores them, and sends each to the "
    "destinations\n"
    "that subscribe to it, with signatures and retries.\n"
    "It needs no other service, and grows to a cluster on PostgreSQL and Redis.\n"
    "Every command takes\n"
    ".BR \\-\\-help .\n";

static const char closing[] =
    ".SH FILES\n"
    ".TP\n"
    ".I /etc/postern/postern.env\n"
    "The settings of the packaged service.\n"
    ".TP\n"
    ".IB DATA_DIR /postern.db\n"
    "The embedded store. The service's is in\n"
    ".IR /var/lib/postern .\n"
    ".TP\n"
    ".IB DATA_DIR /secrets.env\n"
    "The API key, and the other secrets that were generated with that store.\n"
    ".SH EXIT STATUS\n"
    "0 on success. 1 on any failure, whose cause is written to standard error.\n"
    ".SH SEE ALSO\n"
    "The pages in\n"
    ".I share/doc/postern\n"
    "under the installation's prefix.\n";

/* One line of text, in which what Markdown would show as code is bold. */
static void print_text(Str text)
{
    bool is_code = false;
    fputs("\\&", stdout); /* Or a leading dot would make it a request. */
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        if (c == '`')
            fputs((is_code = !is_code) ? "\\fB" : "\\fR", stdout);
        else if (c == '\\')
            fputs("\\e", stdout);
        else if (c == '-')
            fputs("\\-", stdout);
        else
            putchar(c);
    }
    putchar('\n');
}

static void print_entry(Arena *arena, Str term, Str help)
{
    puts(".TP");
    print_text(ARENA_CONCAT(arena, STR("`"), term, STR("`")));
    print_text(help);
}

static void print_command(Arena *arena, const Command *command)
{
    printf(".SS %s\n", command->name);
    for (Str forms = str_from(command->forms); forms.ptr;) {
        Str form = str_cut(&forms, '\n');
        print_text(arena_printf(arena, "`postern %s` %.*s", command->name, STR_ARG(form)));
        puts(forms.ptr ? ".br" : ".PP");
    }
    print_text(help_describe(arena, command));
    ROWS_EACH(verb, command->verbs)
        print_entry(arena, str_from(verb->name), str_from(verb->help));
    ROWS_EACH(flag, command->flags)
        print_entry(arena, help_spell_flag(arena, flag), str_from(flag->help));
}

static void print_settings(Arena *arena)
{
    puts(".SH ENVIRONMENT");
    print_text(STR(SETTINGS_INTRODUCTION));
    SETTINGS_EACH(setting) {
        if (setting->status == SETTING_HEADING && setting[1].status == SETTING_ACTIVE)
            printf(".SS %s\n", setting->title);
        if (setting->status == SETTING_ACTIVE)
            print_entry(arena, setting_with_default(arena, setting),
                        setting_describe(arena, setting));
    }
}

static bool run(const Arguments *arguments, Error *err)
{
    (void)arguments, (void)err;
    Arena arena = {0};
    printf("%s.SH COMMANDS\n", opening);
    COMMANDS_EACH(command)
        print_command(&arena, command);
    print_settings(&arena);
    fputs(closing, stdout);
    arena_release(&arena);
    return true;
}

const Command manual_command = {
    .name = "manual",
    .summary = "Print the manual page",
    .forms = "",
    .description = "Prints the manual page, in roff. To read it: postern manual | man -l -",
    .run = run,
};
