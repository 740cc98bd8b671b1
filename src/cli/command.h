/* command.h: a subcommand, declared once. Parsing, --help, the manual page and shell completion all
 * walk these rows. Each list in one ends at a zeroed row, and may be NULL. */
#pragma once

#include "config/settings.h"

#include <stdio.h>

typedef struct {
    const char *name;
    const char *value; /* What help calls it, or NULL if it takes none. FILE completes as a path. */
    const char *help;
    char letter; /* Of its short form, if it has one. */
} Flag;

/* A first operand that chooses what the command does. */
typedef struct {
    const char *name, *help;
} Verb;

typedef struct Arguments Arguments;

typedef struct {
    const char *name;
    const char *summary;     /* A few words, with no full stop. */
    const char *forms;       /* What may follow the name: a line for each way to call it. */
    const char *description; /* Optional. */
    const Verb *verbs;
    const char *operand; /* What help calls those after any verb, or NULL if it takes none. */
    const Flag *flags;   /* Besides --help. */
    bool lists_settings; /* In its help. */
    /* When it fails, main() prints the error and exits with status 1. */
    bool (*run)(const Arguments *arguments, Error *err);
} Command;

// clang-format off
#define CONFIG_FLAG \
    {"config", "FILE", "Read settings from this .env or YAML file. The environment overrides it.", 'c'}
// clang-format on

extern const Flag help_flag;

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name to declare. */
#define ROWS_EACH(row, rows) for (__typeof__(*(rows)) *row = (rows); row && row->name; row++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* All of its text is NUL-terminated. */
struct Arguments {
    Str verb;
    StrList operands;
    const StrPair *flags; /* Names and values, in the order given. */
    size_t flag_count;
};

/* The last value given: "" for a flag that takes none, and NULL if it was not given. */
const char *flag_value(const Arguments *arguments, const char *name);
StrList flag_values(const Arguments *arguments, Arena *arena, const char *name);
SettingsFlags settings_flags(const Arguments *arguments);

/* argv[0] is the command's name. With --help, it reads only the flags. */
MUST_USE bool command_parse(Arena *arena, const Command *command, int argc, char **argv,
                            Arguments *arguments, Error *err);
