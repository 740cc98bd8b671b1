#include "brokers/aws/profile.h"

#include "base/encoding.h"
#include "config/text_file.h"

#include <unistd.h>

static bool read_file(Arena *arena, const char *variable, const char *usual_path, Str *text,
                      Error *err)
{
    Str path = str_from(getenv(variable));
    if (!path.len)
        path = str_from(usual_path);
    if (str_drop_prefix(&path, STR("~/")))
        path = ARENA_CONCAT(arena, str_from(getenv("HOME")), STR("/"), path);
    *text = (Str){0};
    return access(path.ptr, F_OK) != 0 || text_file_read(arena, path.ptr, text, err);
}

bool aws_profiles_read(Arena *arena, AwsProfiles *profiles, Error *err)
{
    return read_file(arena, "AWS_CONFIG_FILE", "~/.aws/config", &profiles->config, err) &&
           read_file(arena, "AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials",
                     &profiles->credentials, err);
}

/* In `config`, a heading is "[profile name]" for all but the default. */
static bool is_heading_of(Str heading, Str name, bool is_config)
{
    heading = str_trim(str_cut(&heading, ']'));
    if (is_config && !str_drop_prefix(&heading, STR("profile ")) && !str_eq(name, STR("default")))
        return false;
    return str_eq(str_trim(heading), name);
}

static bool read_section(Arena *arena, Str text, Str name, bool is_config, StrMap *settings)
{
    bool is_found = false, is_inside = false;
    size_t key_indent = SIZE_MAX;
    while (text.len) {
        Str raw = str_cut(&text, '\n');
        Str line = str_trim(raw);
        if (!line.len || line.ptr[0] == '#' || line.ptr[0] == ';')
            continue;
        size_t indent = line.ptr - raw.ptr;
        if (indent > key_indent) /* It is part of the setting above. */
            continue;

        if (str_drop_prefix(&line, STR("["))) {
            is_inside = is_heading_of(line, name, is_config);
            is_found |= is_inside;
            key_indent = SIZE_MAX;
            continue;
        }
        key_indent = indent;
        Str key = str_trim(str_cut(&line, '='));
        if (is_inside)
            strmap_set(arena, settings, ascii_lower(arena, key), str_trim(line));
    }
    return is_found;
}

bool aws_profile_find(Arena *arena, const AwsProfiles *profiles, Str name, StrMap *settings)
{
    *settings = (StrMap){0};
    bool is_in_config = read_section(arena, profiles->config, name, true, settings);
    return read_section(arena, profiles->credentials, name, false, settings) || is_in_config;
}
