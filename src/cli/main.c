#include "base/str.h"
#include "cli/commands.h"
#include "cli/help.h"
#include "config/help.h"
#include "net/client/http_client.h"

#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static bool run_command(const Command *command, int argc, char **argv, Error *err)
{
    Arena arena = {0};
    Arguments arguments;
    bool ok = command_parse(&arena, command, argc, argv, &arguments, err);
    if (ok && flag_value(&arguments, help_flag.name))
        help_print_command(command);
    else if (ok)
        ok = command->run(&arguments, err);
    arena_release(&arena);
    return ok;
}

static bool run(int argc, char **argv, Error *err)
{
    Str name = str_from(argv[0]);
    COMMANDS_EACH(command) {
        if (str_eq(name, str_from(command->name)))
            return run_command(command, argc, argv, err);
    }

    if (argc == 0) {
        help_print_overview();
    } else if (str_eq(name, STR("--help")) || str_eq(name, STR("-h")) ||
               str_eq(name, STR("help"))) {
        help_print_overview();
        putchar('\n');
        settings_print_help(stdout);
    } else if (str_eq(name, STR("--version"))) {
        puts("postern " POSTERN_VERSION);
    } else {
        return fail(err, ERR_INVALID, "unknown command \"%s\"; see postern --help", argv[0]);
    }
    return true;
}

/* A pipe's reader is free to stop early, as `head` does. */
static bool finish_output(Error *err)
{
    fflush(stdout);
    return !ferror(stdout) || lseek(STDOUT_FILENO, 0, SEEK_CUR) < 0 ||
           fail(err, ERR_UNAVAILABLE, "cannot write all of the output; is the disk full?");
}

int main(int argc, char **argv)
{
    /* A closed socket and a full disk are errors to handle, not reasons to die. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    umask(S_IRWXG | S_IRWXO); /* Our files hold secrets, and customers' payloads. */

    Error err = {0};
    http_client_global_init();
    bool ok = run(argc - 1, argv + 1, &err) && finish_output(&err);
    http_client_global_cleanup();
    if (!ok)
        fprintf(stderr, "Error: %s\n%s", err.message, err.details);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
