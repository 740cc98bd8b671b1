/* page_config.h: what a page's script is told of the settings. Anyone can read it. */
#pragma once

#include "config/settings.h"

/* The JSON that web/shared/config.ts describes. */
Str page_config(Arena *arena, const Settings *settings, Str prefix);
