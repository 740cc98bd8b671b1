/* A settings file in YAML, and the values in it. */
#include "assignments.h"

#include "config/yaml_file.h"

FUZZ_SEEDS(STR_INIT("api_port: 3333 # here\ntopics: [a, \"b\\n\"]\nretry_schedule:\n  - 1\n  - 2\n"
                    "log_level: ~\napi_key: |\n  k\n"),
           STR_INIT("---\nx: &x {host: h, port: 1, tls_enabled: yes}\nredis:\n  <<: [*x]\n"
                    "  database: !!str 2\ndestinations:\n  webhook:\n    mode: standard\n"
                    "    compat:\n      headers: {a: '{{.Topic}}', b: [c]}\n"));

bool fuzz_target(Arena *arena, Str input)
{
    Assignments read;
    Error err = {0};
    if (!is_text(input)) /* text_file_read() has refused it. */
        return false;
    if (!yaml_file_parse(arena, "a.yaml", arena_copy(arena, input), &read, &err)) {
        HOLDS(str_starts_with(str_from(err.message), STR("a.yaml")));
        return false;
    }
    check_assignments(read);
    return true;
}
