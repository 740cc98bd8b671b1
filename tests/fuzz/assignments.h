/* assignments.h: what the targets for both kinds of settings file check. */
#pragma once

#include "target.h"

#include "config/value.h"

/* Gives each known setting its value, which must be taken or be refused by name. */
static inline void check_assignments(Assignments assignments)
{
    Settings settings;
    settings_defaults(&settings);
    for (size_t i = 0; i < assignments.count; i++) {
        const Assignment *given = &assignments.items[i];
        HOLDS(given->line >= 1);
        Error err = {0};
        if (given->setting && setting_has_value(given->setting) &&
            !value_assign(&settings, given, &err))
            HOLDS(str_contains(str_from(err.message), given->name));
    }
    settings_free(&settings);
}
