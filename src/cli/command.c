#include "cli/command.h"

#include <getopt.h>

#define FIRST_LONG_FLAG 256 /* Past every letter. */

const Flag help_flag = {"help", NULL, "Show this help.", 'h'};

const char *flag_value(const Arguments *arguments, const char *name)
{
    for (size_t i = arguments->flag_count; i-- > 0;)
        if (str_eq(arguments->flags[i].key, str_from(name)))
            return arguments->flags[i].value.ptr;
    return NULL;
}

StrList flag_values(const Arguments *arguments, Arena *arena, const char *name)
{
    StrList values = {0};
    for (size_t i = 0; i < arguments->flag_count; i++)
        if (str_eq(arguments->flags[i].key, str_from(name)))
            ARENA_APPEND(arena, values.items, values.count, arguments->flags[i].value);
    return values;
}

SettingsFlags settings_flags(const Arguments *arguments)
{
    return (SettingsFlags){flag_value(arguments, "config"), flag_value(arguments, "service")};
}

/* A command's flags, as getopt wants them. */
typedef struct {
    struct option *options;
    size_t count;
    Str letters;
} Grammar;

static void add_flag(Arena *arena, Grammar *grammar, const Flag *flag)
{
    int key = flag->letter ? flag->letter : FIRST_LONG_FLAG + (int)grammar->count;
    struct option option = {flag->name, flag->value ? required_argument : no_argument, NULL, key};
    ARENA_APPEND(arena, grammar->options, grammar->count, option);
    if (flag->letter)
        grammar->letters = ARENA_CONCAT(arena, grammar->letters, (Str){&flag->letter, 1},
                                        flag->value ? STR(":") : STR(""));
}

static Grammar grammar_of(Arena *arena, const Command *command)
{
    Grammar grammar = {.letters = STR(":")};
    ROWS_EACH(flag, command->flags)
        add_flag(arena, &grammar, flag);
    add_flag(arena, &grammar, &help_flag);
    ARENA_APPEND(arena, grammar.options, grammar.count, (struct option){0});
    return grammar;
}

static bool read_flags(Arena *arena, Grammar grammar, int argc, char **argv, Arguments *arguments,
                       Error *err)
{
    for (int key;
         (key = getopt_long_only(argc, argv, grammar.letters.ptr, grammar.options, NULL)) != -1;) {
        const struct option *option = grammar.options;
        while (option->name && option->val != key)
            option++;
        const char *word = argv[optind - 1]; /* What follows an "=" in it might be a secret. */
        if (!option->name)
            return fail(err, ERR_INVALID, "%.*s %s", (int)strcspn(word, "="), word,
                        key == ':' ? "needs a value" : "is not an option");
        StrPair given = {str_from(option->name), option->has_arg ? str_from(optarg) : STR("")};
        ARENA_APPEND(arena, arguments->flags, arguments->flag_count, given);
    }
    return true;
}

static bool read_verb(Arena *arena, const Verb *verbs, Str word, Arguments *arguments, Error *err)
{
    Str choices = STR("");
    ROWS_EACH(verb, verbs) {
        if (str_eq(word, str_from(verb->name))) {
            arguments->verb = word;
            return true;
        }
        const char *separator = verb == verbs ? "" : verb[1].name ? ", " : " or ";
        choices = arena_printf(arena, "%s%s\"%s\"", choices.ptr, separator, verb->name);
    }
    return fail(err, ERR_INVALID, "expected %s", choices.ptr);
}

/* The words end at NULL. */
static bool read_operands(Arena *arena, const Command *command, char **words, Arguments *arguments,
                          Error *err)
{
    if (command->verbs && !read_verb(arena, command->verbs, str_from(*words++), arguments, err))
        return false;
    if (*words && !command->operand)
        return fail(err, ERR_INVALID, "unexpected \"%s\"", *words);
    for (; *words; words++)
        ARENA_APPEND(arena, arguments->operands.items, arguments->operands.count, str_from(*words));
    return true;
}

bool command_parse(Arena *arena, const Command *command, int argc, char **argv,
                   Arguments *arguments, Error *err)
{
    *arguments = (Arguments){0};
    if (read_flags(arena, grammar_of(arena, command), argc, argv, arguments, err) &&
        (flag_value(arguments, help_flag.name) ||
         read_operands(arena, command, argv + optind, arguments, err)))
        return true;
    return fail(err, ERR_INVALID, "%s; see postern %s --help",
                arena_copy(arena, str_from(err->message)).ptr, command->name);
}
