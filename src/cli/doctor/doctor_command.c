/* `postern doctor`: checks the settings and all that they name, and changes none of it. */
#include "cli/commands.h"

#include "cli/doctor/checks.h"

static bool check_settings(Checkup *checkup, const Arguments *arguments)
{
    Error err = {0};
    Settings *settings = &checkup->settings;
    if (!settings_load(settings, settings_flags(arguments), &err) ||
        !wire_ways_out(&checkup->arena, settings, &checkup->ways_out, &err)) {
        report_error(checkup, "settings", &err);
        return false;
    }
    log_set_level(MAX(settings->log_level, LOG_LEVEL_WARN));
    report(checkup, FINE, "settings", "are valid");
    return true;
}

static bool run(const Arguments *arguments, Error *err)
{
    static void (*const checks[])(Checkup *) = {
        check_store,     check_redis,       check_publish_queue, check_operator_sink, check_proxies,
        check_collector, check_certificate, check_ports,         check_file_limit,
    };
    Checkup checkup = {0};
    if (check_settings(&checkup, arguments)) /* With wrong ones, the rest would only mislead. */
        for (size_t i = 0; i < COUNT_OF(checks); i++)
            checks[i](&checkup);
    arena_release(&checkup.arena);
    settings_free(&checkup.settings);
    return !checkup.failures || fail(err, ERR_INVALID, "%zu to fix", checkup.failures);
}

const Command doctor_command = {
    .name = "doctor",
    .summary = "Check the settings and every dependency, and say what to fix",
    .forms = "[--config FILE]",
    .description =
        "Checks the settings, the store, and each service, file and port that they name. "
        "It changes nothing and takes no message, so a server may be running. Run it as "
        "the server's user. It fails if anything must be fixed.",
    .flags = (const Flag[]){CONFIG_FLAG, {0}},
    .run = run,
};
