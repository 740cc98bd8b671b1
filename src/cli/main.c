#include "base/str.h"
#include "cli/commands.h"
#include "cli/help.h"
#include "config/reference.h"
#include "net/http_client.h"

#include <signal.h>
#include <stdio.h>

static bool run(int argc, char **argv, Error *err)
{
    Str name = str_from(argv[0]);
    COMMANDS_EACH(command) {
        if (str_eq(name, str_from(command->name)))
            return command_run(command, argc, argv, err);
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

int main(int argc, char **argv)
{
    /* A closed socket and a full disk are errors to handle, not reasons to die. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    Error err = {0};
    http_client_global_init();
    bool ok = run(argc - 1, argv + 1, &err);
    http_client_global_cleanup();
    if (!ok)
        fprintf(stderr, "Error: %s\n%s", err.message, err.details);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
