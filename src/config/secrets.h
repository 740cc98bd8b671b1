/* secrets.h: the secrets that an embedded store generates for itself, and a shared one needs. */
#pragma once

#include "config/settings.h"

/* Fills in whichever of the API key, JWT secret and AES secret the operator did not set, from the
 * secrets file in DATA_DIR, each with the previous value that is beside it there. */
MUST_USE bool secrets_read_saved(Settings *settings, Error *err);
/* The same, for a server. It generates into that file, durably, what a new store lacks, and any
 * secret of which the file has only a previous value. It fails if one that is needed is still
 * missing. The caller holds the lock on DATA_DIR. */
MUST_USE bool secrets_complete(Settings *settings, bool store_is_new, Error *err);
/* Does what secrets_complete() would, but what it generates is not saved, so nothing may be written
 * with these settings. */
MUST_USE bool secrets_preview(Settings *settings, bool store_is_new, Error *err);

/* The path of that file, if the AES secret in force is the one in it. Otherwise empty. */
Str secrets_find_saved_key(const Settings *settings, Arena *arena);

/* Nodes that share a store must share its secrets, so none is generated: those that this node's
 * role uses must have been set. */
MUST_USE bool secrets_require(const Settings *settings, Error *err);
