#include "config/sources.h"

#include "config/dotenv.h"
#include "config/lookup.h"
#include "config/text_file.h"
#include "config/yaml_file.h"

#include <sys/stat.h>
#include <unistd.h>

const char *const settings_file_places[] = {
    ".env",
    ".postern.yaml",
    ".outpost.yaml",
    "config/outpost.yaml",
    "config/outpost/config.yaml",
    "config/outpost/.env",
    "/config/outpost.yaml",
    "/config/outpost/config.yaml",
    "/config/outpost/.env",
    NULL,
};

static const char *find_file(void)
{
    for (const char *const *place = settings_file_places; *place; place++) {
        struct stat status;
        /* A folder named .env is usually someone's Python environment. */
        if (stat(*place, &status) == 0 && !S_ISDIR(status.st_mode))
            return *place;
    }
    return NULL;
}

static bool choose_file(Str flag, const char **path, Error *err)
{
    Str variable = str_from(getenv("CONFIG"));
    if (flag.len && variable.len && !str_eq(flag, variable))
        return fail(err, ERR_INVALID, "--config says %s but CONFIG says %s; give only one file",
                    flag.ptr, variable.ptr);
    *path = flag.len ? flag.ptr : variable.len ? variable.ptr : find_file();
    return true;
}

static bool is_dotenv(const char *path)
{
    return str_eq_fold(str_from(strrchr(path, '.')), STR(".env"));
}

static void add(Arena *arena, Sources *sources, Assignment given, bool can_turn_off)
{
    bool is_empty = given.shape == SHAPE_TEXT && !given.text.len;
    bool turns_off = can_turn_off && given.setting && given.setting->empty_is_off;
    if (!is_empty || turns_off)
        ARENA_APPEND(arena, sources->given.items, sources->given.count, given);
}

/* Most often a literal $ in a secret, which would silently become a shorter secret. */
static bool check_references(Assignments written, Error *err)
{
    for (size_t i = 0; i < written.count; i++) {
        const Assignment *given = &written.items[i];
        if (given->has_unset_reference && given->setting &&
            given->setting->status != SETTING_UNUSED) {
            error_set(err, ERR_INVALID,
                      "a $NAME in its value is not set; set it or, to keep the $, put the value "
                      "in single quotes");
            return assignment_blame(given, err);
        }
    }
    return true;
}

bool sources_add_file(Arena *arena, Sources *sources, const char *flag, Error *err)
{
    const char *path;
    return choose_file(str_from(flag), &path, err) &&
           (!path || sources_read_file(arena, sources, path, err));
}

bool sources_read_file(Arena *arena, Sources *sources, const char *path, Error *err)
{
    sources->file = path;
    Str text;
    Assignments written;
    bool dotenv = is_dotenv(sources->file);
    if (!text_file_read(arena, sources->file, &text, err) ||
        !(dotenv ? dotenv_parse : yaml_file_parse)(arena, sources->file, text, &written, err))
        return false;
    /* Sample .env files list every name with no value, so there an empty one turns nothing off. */
    for (size_t i = 0; i < written.count; i++)
        add(arena, sources, written.items[i], !dotenv);
    return check_references(written, err);
}

/* Kubernetes gives every pod API_PORT=tcp://10.0.0.1:80 if some service is named "api". */
static bool is_service_link(Str name, Str value)
{
    return str_ends_with(name, STR("_PORT")) && str_starts_with(value, STR("tcp://"));
}

void sources_add_environment(Arena *arena, Sources *sources)
{
    for (char **entry = environ; entry && *entry; entry++) {
        Str value = str_from(*entry);
        Str name = str_cut(&value, '=');
        const Setting *setting = setting_by_variable(name);
        if (setting && !is_service_link(name, value))
            add(arena, sources, (Assignment){.name = name, .setting = setting, .text = value},
                true);
    }
}

/* Turns an assignment of a path into one of that file's text. */
static bool read_secret_file(Arena *arena, Assignment *given, Error *err)
{
    if (given->shape != SHAPE_TEXT)
        return fail(err, ERR_INVALID, "must be the path of a file");
    const char *path = given->text.ptr;
    if (!text_file_read(arena, path, &given->text, err))
        return false;
    if (str_ends_with(given->text, STR("\n")))
        given->text.len -= str_ends_with(given->text, STR("\r\n")) ? 2 : 1;
    if (!given->text.len)
        return fail(err, ERR_INVALID, "%s is empty", path);
    return true;
}

bool sources_pick(Arena *arena, const Sources *sources, const Setting *setting,
                  const Assignment **picked, Error *err)
{
    const Assignment *path = NULL;
    *picked = NULL;
    for (size_t i = 0; i < sources->given.count; i++) {
        const Assignment *given = &sources->given.items[i];
        if (given->setting != setting)
            continue;
        if (setting_names_file(setting, given->name))
            path = given;
        else
            *picked = given;
    }
    if (!path)
        return true;
    if (*picked) {
        error_set(err, ERR_INVALID, "%.*s is set too; keep only one of them", STR_ARG(path->name));
        return assignment_blame(*picked, err);
    }

    Assignment *content = ARENA_NEW(arena, Assignment);
    *content = *path;
    *picked = content;
    return read_secret_file(arena, content, err) || assignment_blame(path, err);
}
