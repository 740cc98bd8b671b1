/* stores.h: opens the store that the settings name. */
#pragma once

#include "config/settings.h"
#include "store/sqlite/data_dir.h"
#include "store/store.h"

/* For an embedded store it locks *dir, to be unlocked even if this fails, and fills in the secrets
 * that are kept there. */
MUST_USE bool open_store(Arena *arena, Settings *settings, DataDir *dir, Store **store, Error *err);

/* Fails if the settings name an empty PostgreSQL while DATA_DIR holds a store that is not. */
MUST_USE bool check_nothing_is_left_behind(Arena *arena, const Settings *settings, Error *err);
