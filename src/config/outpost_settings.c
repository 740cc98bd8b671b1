#include "config/outpost_settings.h"

#include "config/checks.h"
#include "config/lookup.h"
#include "config/sources.h"
#include "config/value.h"

static bool is_wanted(const Setting *setting)
{
    Str name = str_from(setting->variable);
    return setting->status != SETTING_UNUSED &&
           (str_starts_with(name, STR("REDIS_")) || str_starts_with(name, STR("RETRY_")) ||
            str_eq(name, STR("POSTGRES_URL")) || str_eq(name, STR("DEPLOYMENT_ID")) ||
            str_eq(name, STR("AES_ENCRYPTION_SECRET")));
}

static bool apply(Settings *settings, const Sources *sources, Error *err)
{
    SETTINGS_EACH(setting) {
        const Assignment *given = NULL;
        if (is_wanted(setting) && !sources_pick(&settings->arena, sources, setting, &given, err))
            return false;
        if (!given)
            continue;
        Setting rule = *setting;
        if (rule.check == check_redis_host) /* Outpost can keep its history elsewhere. */
            rule.check = NULL;
        Assignment assignment = *given;
        assignment.setting = &rule;
        if (!value_assign(settings, &assignment, err))
            return false;
    }
    return true;
}

static bool add_override(Arena *arena, Sources *sources, Str text, Error *err)
{
    Str name = str_cut(&text, '=');
    const Setting *setting = text.ptr ? setting_by_variable(name) : NULL;
    if (!setting || !is_wanted(setting))
        return fail(err, ERR_INVALID,
                    "--source takes NAME=VALUE, for POSTGRES_URL, AES_ENCRYPTION_SECRET, "
                    "DEPLOYMENT_ID or a REDIS_ setting");
    ARENA_APPEND(arena, sources->given.items, sources->given.count,
                 ((Assignment){.name = name, .setting = setting, .text = text}));
    return true;
}

static bool require(Str value, const char *name, const char *form, Error *err)
{
    return value.len || fail(err, ERR_INVALID,
                             "Outpost's %s is not known; name its settings file with --from, or "
                             "give --source %s%s",
                             name, name, form);
}

bool outpost_settings_load(Settings *settings, OutpostSettingsFlags flags, Error *err)
{
    settings_defaults(settings);
    Arena *arena = &settings->arena;
    Sources sources = {0}, overrides = {0};
    if (!(flags.file ? sources_read_file(arena, &sources, flags.file, err)
                     : sources_add_file(arena, &sources, flags.own.config_path, err)))
        return false;
    if (!flags.file)
        sources_add_environment(arena, &sources);
    for (size_t i = 0; i < flags.overrides.count; i++)
        if (!add_override(arena, &overrides, flags.overrides.items[i], err))
            return false;
    return apply(settings, &sources, err) && apply(settings, &overrides, err) &&
           require(settings->redis.host, "REDIS_HOST", "=HOST", err) &&
           require(settings->aes_encryption_secret, "AES_ENCRYPTION_SECRET", "_FILE=PATH", err);
}
