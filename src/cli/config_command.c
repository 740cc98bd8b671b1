/* `postern config`: shows the settings in force, or documents them all. */
#include "cli/commands.h"

#include "config/listing.h"
#include "config/reference.h"

#include <stdio.h>

/* Invalid settings are only a warning here: this is the command for finding out what is wrong. */
static void list_settings(SettingsFlags flags)
{
    Settings settings;
    Error problems = {0};
    bool valid = settings_load(&settings, flags, &problems);
    settings_print_list(&settings, stdout);
    settings_free(&settings);
    fflush(stdout);
    if (!valid)
        fprintf(stderr, "Warning: the server would not start with these settings:\n%s\n%s",
                problems.message, problems.details);
}

static bool run(const Arguments *arguments, Error *err)
{
    (void)err;
    if (str_eq(arguments->verb, STR("list")))
        list_settings(settings_flags(arguments));
    else
        settings_print_reference(stdout);
    return true;
}

static const Verb verbs[] = {
    {"list", "Show the settings in force, with secrets masked."},
    {"reference", "Describe every setting, in Markdown."},
    {0},
};

const Command config_command = {
    .name = "config",
    .summary = "Show the settings in effect",
    .forms = "[--config FILE] list\nreference",
    .verbs = verbs,
    .flags = (const Flag[]){CONFIG_FLAG, {0}},
    .run = run,
};
