#include "config/settings.h"

#include "base/buf.h"
#include "config/lookup.h"
#include "config/sources.h"
#include "config/value.h"

#define LOW_CONCURRENCY 64 /* Below this, a few hanging receivers can hold every slot. */

/* Loading goes on after a problem, so that the operator can fix them all in one go. */
typedef struct {
    Settings *settings;
    Arena scratch;
    Sources sources;
    Error *err;
    bool failed;
} Loader;

static void report(Loader *loader, const Error *problem)
{
    if (loader->failed)
        error_add_detail(loader->err, "%s", problem->message);
    else
        *loader->err = *problem;
    loader->failed = true;
}

/* --service stands in for SERVICE, and may repeat it but not contradict it. */
static bool add_service_flag(Loader *loader, Str flag, Error *err)
{
    const Setting *service = setting_by_variable(STR("SERVICE"));
    Sources *sources = &loader->sources;
    const Assignment *given;
    if (!sources_pick(&loader->scratch, sources, service, &given, err))
        return false;
    if (!given) {
        Assignment from_flag = {.name = STR("--service"), .setting = service, .text = flag};
        ARENA_APPEND(&loader->scratch, sources->given.items, sources->given.count, from_flag);
    } else if (!str_eq(str_trim(given->text), flag)) {
        error_set(err, ERR_INVALID, "disagrees with --service %s", flag.ptr);
        return assignment_blame(given, err);
    }
    return true;
}

static bool is_outranked(const Sources *sources, const Assignment *given)
{
    const Setting *setting = given->setting;
    if (!str_eq(given->name, str_from(setting->key)))
        return false;
    for (size_t i = 0; i < sources->given.count; i++)
        for (size_t j = 0; j < COUNT_OF(setting->outranked_by) && setting->outranked_by[j]; j++)
            if (str_eq(sources->given.items[i].name, str_from(setting->outranked_by[j])))
                return true;
    return false;
}

static bool is_unused(const Settings *settings, const Setting *setting)
{
    return setting->status == SETTING_UNUSED || (setting->unless && setting->unless(settings));
}

static bool apply(Loader *loader, const Setting *setting, Error *err)
{
    const Assignment *given;
    if (!sources_pick(&loader->scratch, &loader->sources, setting, &given, err))
        return false;
    if (!given || is_unused(loader->settings, setting) || is_outranked(&loader->sources, given))
        return true;
    if (setting->status == SETTING_REFUSED) {
        error_set(err, ERR_UNSUPPORTED, "%s; remove this setting", setting->help);
        return assignment_blame(given, err);
    }
    return value_assign(loader->settings, given, err);
}

static void add_name(Buf *names, Str name)
{
    buf_printf(names, "%s%.*s", names->len ? ", " : "", STR_ARG(name));
}

static void log_sources(const Settings *settings, const Sources *sources)
{
    if (sources->file)
        log_info("reading settings", LOG_TEXT("file", sources->file));

    Buf unknown = {0}, unused = {0};
    for (size_t i = 0; i < sources->given.count; i++) {
        const Assignment *given = &sources->given.items[i];
        if (!given->setting)
            add_name(&unknown, given->name);
        else if (is_unused(settings, given->setting))
            add_name(&unused, given->name);
        else if (given->setting->status == SETTING_DEPRECATED)
            log_warn("deprecated setting", LOG_STR("name", given->name),
                     LOG_TEXT("advice", given->setting->help));
    }
    if (unknown.len)
        log_warn("ignoring unknown settings", LOG_TEXT("file", sources->file),
                 LOG_STR("names", buf_str(&unknown)));
    if (unused.len)
        log_warn("these settings are unused in this version", LOG_STR("names", buf_str(&unused)));
    buf_free(&unknown);
    buf_free(&unused);
}

static void log_risky_choices(const Settings *settings)
{
    if (settings->api_auth == AUTH_NONE)
        log_warn("API_AUTH=none: anyone who can reach the port has full access");
    int64_t ceiling = settings->delivery_max_concurrency;
    if (ceiling > 0 && ceiling < LOW_CONCURRENCY)
        log_warn("DELIVERY_MAX_CONCURRENCY is so low that slow receivers can delay the others; "
                 "unset it to choose automatically",
                 LOG_INT("value", ceiling));
    ceiling = settings->queue.max_concurrency;
    if (ceiling > 0 && ceiling < LOW_CONCURRENCY)
        log_warn("PUBLISH_MAX_CONCURRENCY is so low that each commit takes few messages from the "
                 "publish queue; unset it to choose automatically",
                 LOG_INT("value", ceiling));
}

bool settings_load(Settings *settings, SettingsFlags flags, Error *err)
{
    Loader loader = {.settings = settings, .err = err};
    Error problem = {0};
    settings_defaults(settings);

    if (!sources_add_file(&loader.scratch, &loader.sources, flags.config_path, &problem))
        report(&loader, &problem);
    sources_add_environment(&loader.scratch, &loader.sources);
    Str service = str_from(flags.service);
    if (service.len && !add_service_flag(&loader, service, &problem))
        report(&loader, &problem);
    SETTINGS_EACH(setting) {
        if (!apply(&loader, setting, &problem))
            report(&loader, &problem);
    }
    /* Beside a schedule it may be anything, and no reader should have to allow for that. */
    settings->retry.interval_seconds = MAX(settings->retry.interval_seconds, 1);

    log_set_level(settings->log_level);
    log_sources(settings, &loader.sources);
    log_risky_choices(settings);
    arena_release(&loader.scratch);
    return !loader.failed;
}

void settings_defaults(Settings *settings)
{
    *settings = (Settings){0};
    SETTINGS_EACH(setting)
        value_assign_default(settings, setting);
}

void settings_free(Settings *settings)
{
    arena_release(&settings->arena);
    *settings = (Settings){0};
}
