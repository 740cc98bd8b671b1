/* yaml_file.h: settings in YAML, on libyaml. */
#pragma once

#include "config/assignment.h"

/* Gives an assignment for each key that has a value, named by its path with dots between. An
 * unknown key is one assignment, whatever is under it. `path` is for messages, and the text must
 * be NUL-terminated. */
MUST_USE bool yaml_file_parse(Arena *arena, const char *path, Str text, Assignments *out,
                              Error *err);
