/* `postern listen`: runs a receiver until it is interrupted. */
#include "cli/commands.h"

#include "cli/receiver.h"
#include "cli/stop_signals.h"
#include "net/url.h"

#include <stdio.h>

#define DEFAULT_PORT 4444

/* Leaves *out alone unless the flag was given. */
static bool read_number(const Arguments *arguments, const char *flag, int lowest, int highest,
                        int *out, Error *err)
{
    const char *given = flag_value(arguments, flag);
    int64_t number = *out;
    if (given && (!str_to_int(str_from(given), &number) || number < lowest || number > highest))
        return fail(err, ERR_INVALID, "--%s must be a number from %d to %d", flag, lowest, highest);
    *out = (int)number;
    return true;
}

static bool read_options(const Arguments *arguments, Arena *arena, ReceiverOptions *options,
                         Error *err)
{
    const char *host = flag_value(arguments, "host");
    *options = (ReceiverOptions){.host = str_from(host ? host : "127.0.0.1"),
                                 .port = DEFAULT_PORT,
                                 .secrets = flag_values(arguments, arena, "secret")};
    if (str_list_has(options->secrets, STR("")))
        return fail(err, ERR_INVALID, "--secret must not be empty");
    return read_number(arguments, "port", 0, UINT16_MAX, &options->port, err) &&
           read_number(arguments, "status", 200, 599, &options->status, err);
}

static bool listen_until_stopped(Settings *settings, ReceiverOptions options, Error *err)
{
    stop_signals_hold();

    Receiver *receiver;
    if (!receiver_start(settings, options, &receiver, err))
        return false;
    Str url = url_of_server(&settings->arena, false, options.host, receiver_port(receiver));
    printf("Listening on %s\n\n", url.ptr);
    fflush(stdout);

    stop_signals_await();
    stop_signals_release(); /* In case standard output is stuck. */
    receiver_stop(receiver);
    return true;
}

static bool run(const Arguments *arguments, Error *err)
{
    Settings settings;
    ReceiverOptions options;
    bool ok = settings_load(&settings, settings_flags(arguments), err) &&
              read_options(arguments, &settings.arena, &options, err) &&
              listen_until_stopped(&settings, options, err);
    settings_free(&settings);
    return ok;
}

static const Flag flags[] = {
    {"secret", "SECRET",
     .help = "A destination's secret. May be repeated. A wrong signature gets 401."},
    {"port", "N", .help = "Where to listen. The default is 4444, and 0 takes any that is free."},
    {"host", "ADDRESS", .help = "Where to listen. The default is 127.0.0.1."},
    {"status", "CODE", .help = "What to answer, from 200 to 599. The default is 200."},
    CONFIG_FLAG,
    {0},
};

const Command listen_command = {
    .name = "listen",
    .summary = "Receive webhooks locally, print them and check their signatures",
    .forms = "[OPTIONS]",
    .description = "Prints each webhook that arrives, and checks its signatures under the server's "
                   "settings.",
    .flags = flags,
    .run = run,
};
