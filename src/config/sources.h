/* sources.h: gathers what the operator wrote, from one file and from the environment. */
#pragma once

#include "config/assignment.h"

/* Where the file is looked for when none is named, in order. Ends at NULL. */
extern const char *const settings_file_places[];

/* Starts zeroed. Each call adds to `given`, where a later assignment overrides an earlier one. */
typedef struct {
    const char *file; /* NULL when there is none. */
    Assignments given;
} Sources;

MUST_USE bool sources_add_file(Arena *arena, Sources *sources, const char *flag, Error *err);
MUST_USE bool sources_read_file(Arena *arena, Sources *sources, const char *path, Error *err);
void sources_add_environment(Arena *arena, Sources *sources); /* Only the names that are known. */

/* The assignment that decides a setting, with the text of a NAME_FILE already read; or NULL. */
MUST_USE bool sources_pick(Arena *arena, const Sources *sources, const Setting *setting,
                           const Assignment **picked, Error *err);
