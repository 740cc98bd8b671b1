/* outpost_settings.h: those of an Outpost's settings that say where its data is. */
#pragma once

#include "config/settings.h"

typedef struct {
    const char *file;  /* Read alone. If NULL, they are found as Postern's own are. */
    SettingsFlags own; /* For that. */
    StrList overrides; /* Each as NAME=VALUE. */
} OutpostSettingsFlags;

/* The other settings are left at their defaults. Free them even if this fails. */
MUST_USE bool outpost_settings_load(Settings *settings, OutpostSettingsFlags flags, Error *err);
