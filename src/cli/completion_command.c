/* `postern completion`: a script for each shell, from the table of commands. */
#include "base/buf.h"
#include "cli/commands.h"

static bool is_path(const char *value)
{
    return str_eq(str_from(value), STR("FILE")) || str_eq(str_from(value), STR("DIR"));
}

/* Help, made fit to stand between single quotes, and between zsh's brackets. */
static const char *label(Arena *arena, const char *help)
{
    Buf text = {0};
    const char *first_stop = strstr(help, ". ");
    for (; *help && help != first_stop && strcmp(help, ".") != 0; help++) {
        if (*help == '\'')
            buf_add(&text, STR("'\\''"));
        else if (!strchr("[]\\`", *help))
            buf_add_char(&text, *help);
    }
    return buf_finish(&text, arena).ptr;
}

static void print_bash_arm(const Command *command)
{
    printf("    %s)\n        flags='", command->name);
    ROWS_EACH(flag, command->flags)
        printf("--%s ", flag->name);
    printf("--help' verbs='");
    ROWS_EACH(verb, command->verbs)
        printf("%s ", verb->name);
    printf("' operand=%s\n        case $previous in\n", is_path(command->operand) ? "path" : "''");
    ROWS_EACH(flag, command->flags) {
        if (!flag->value)
            continue;
        printf("        --%s", flag->name);
        if (flag->letter)
            printf(" | -%c", flag->letter);
        printf(") %sreturn ;;\n", is_path(flag->value) ? "compopt -o default; " : "");
    }
    puts("        esac\n        ;;");
}

static void print_bash(void)
{
    printf("_postern() {\n"
           "    local current=$2 previous=$3 flags='' verbs='' operand='' word\n"
           "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
           "    case $( ((COMP_CWORD > 1)) && echo \"${COMP_WORDS[1]}\") in\n"
           "    '') flags='--help --version' verbs='");
    COMMANDS_EACH(command)
        printf("%s ", command->name);
    puts("' ;;");
    COMMANDS_EACH(command)
        print_bash_arm(command);
    puts("    esac\n"
         "    for word in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n"
         "        [[ \" $verbs\" == *\" $word \"* ]] && verbs=''\n"
         "    done\n"
         "    if [[ $current != -* && -z $verbs && $operand ]]; then\n"
         "        compopt -o default\n"
         "    else\n"
         "        [[ $current == -* || -z $verbs ]] && verbs=$flags\n"
         "        mapfile -t COMPREPLY < <(compgen -W \"$verbs\" -- \"$current\")\n"
         "    fi\n"
         "}\n"
         "complete -F _postern postern");
}

static void print_zsh_arm(Arena *arena, const Command *command)
{
    printf("%s)\n    _arguments '--help[%s]'", command->name, label(arena, help_flag.help));
    ROWS_EACH(flag, command->flags) {
        printf(" \\\n        '*--%s%s[%s]", flag->name, flag->value ? "=" : "",
               label(arena, flag->help));
        if (flag->value)
            printf(":%s:%s", flag->name, is_path(flag->value) ? "_files" : " ");
        putchar('\'');
    }
    if (command->verbs) {
        printf(" \\\n        '1:action:(");
        ROWS_EACH(verb, command->verbs)
            printf("%s ", verb->name);
        printf(")'");
    }
    if (command->operand)
        printf(" \\\n        '*:operand:%s'", is_path(command->operand) ? "_files" : "()");
    puts("\n    ;;");
}

static void print_zsh(Arena *arena)
{
    puts("#compdef postern\n"
         "if ((CURRENT == 2)); then\n"
         "    local -a choices=(");
    COMMANDS_EACH(command)
        printf("        '%s:%s'\n", command->name, label(arena, command->summary));
    puts("    )\n"
         "    _describe command choices\n"
         "    return\n"
         "fi\n"
         "shift words\n"
         "((CURRENT--))\n"
         "case $words[1] in");
    COMMANDS_EACH(command)
        print_zsh_arm(arena, command);
    puts("esac");
}

static void print_fish_flag(Arena *arena, const char *condition, const Flag *flag)
{
    printf("complete -c postern -n '%s' -l %s", condition, flag->name);
    if (flag->letter)
        printf(" -s %c", flag->letter);
    if (flag->value)
        fputs(is_path(flag->value) ? " -r -F" : " -x", stdout);
    printf(" -d '%s'\n", label(arena, flag->help));
}

static void print_fish_command(Arena *arena, const Command *command)
{
    printf("complete -c postern -n __fish_is_first_token -a %s -d '%s'\n", command->name,
           label(arena, command->summary));
    const char *is_chosen = arena_printf(arena, "__postern_is %s", command->name).ptr;
    ROWS_EACH(flag, command->flags)
        print_fish_flag(arena, is_chosen, flag);
    print_fish_flag(arena, is_chosen, &help_flag);

    Str verbs = STR("");
    ROWS_EACH(verb, command->verbs)
        verbs = ARENA_CONCAT(arena, verbs, STR(" "), str_from(verb->name));
    ROWS_EACH(verb, command->verbs)
        printf("complete -c postern -n '%s; and not __fish_seen_subcommand_from%s' -a %s -d '%s'\n",
               is_chosen, verbs.ptr, verb->name, label(arena, verb->help));
    if (is_path(command->operand))
        printf("complete -c postern -n '%s' -F\n", is_chosen);
}

static void print_fish(Arena *arena)
{
    puts("function __postern_is\n"
         "    set -l words (commandline -opc)\n"
         "    test \"$words[2]\" = $argv[1]\n"
         "end\n"
         "complete -c postern -f");
    COMMANDS_EACH(command)
        print_fish_command(arena, command);
}

static bool run(const Arguments *arguments, Error *err)
{
    (void)err;
    Arena arena = {0};
    if (str_eq(arguments->verb, STR("bash")))
        print_bash();
    else if (str_eq(arguments->verb, STR("zsh")))
        print_zsh(&arena);
    else
        print_fish(&arena);
    arena_release(&arena);
    return true;
}

static const Verb shells[] = {
    {"bash", "To be sourced."},
    {"zsh", "To be saved as _postern, in a folder of fpath."},
    {"fish", "To be sourced."},
    {0},
};

const Command completion_command = {
    .name = "completion",
    .summary = "Print a script that completes these commands in a shell",
    .forms = "bash | zsh | fish",
    .verbs = shells,
    .run = run,
};
