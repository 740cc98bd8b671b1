/* `postern serve`: runs a node until it is told to stop. */
#include "base/thread.h"
#include "cli/commands.h"
#include "cli/demo.h"
#include "cli/node.h"
#include "cli/stop_signals.h"

#include <signal.h>
#include <unistd.h>

static void stop_at_once(int signal_number)
{
    (void)signal_number;
    static const char message[] = "Error: the store did not answer in time for a clean stop\n";
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_FAILURE);
}

static bool serve_until_signalled(Settings *settings, bool dev, Error *err)
{
    Node *node = NULL;
    Receiver *receiver = NULL;
    stop_signals_hold();

    bool ok = node_start(settings, &node, err) &&
              (!dev || demo_run(settings, node_url(node), &receiver, err));
    if (ok) {
        stop_signals_await();
        log_info("draining");
    }
    /* A second signal, or the alarm, ends the process at once, which loses nothing either. */
    signal(SIGALRM, stop_at_once);
    alarm(NODE_STOP_SECONDS);
    stop_signals_release();
    node_stop(node);
    receiver_stop(receiver);
    return ok;
}

static bool run(const Arguments *arguments, Error *err)
{
    bool dev = flag_value(arguments, "dev");
    thread_set_patient(true);
    Settings settings;
    bool ok = settings_load(&settings, settings_flags(arguments), err);
    if (ok && dev)
        demo_adjust_settings(&settings);
    ok = ok && serve_until_signalled(&settings, dev, err);
    settings_free(&settings);
    return ok;
}

static const Flag flags[] = {
    {"dev", .help = "Listen on loopback only, allow destinations there, and run a demo."},
    CONFIG_FLAG,
    {"service", "ROLE", .help = "The same as SERVICE."},
    {0},
};

const Command serve_command = {
    .name = "serve",
    .summary = "Run the server",
    .forms = "[--dev] [--config FILE] [--service ROLE]",
    .flags = flags,
    .lists_settings = true,
    .run = run,
};
