/* rollups.h: roll-ups in the embedded store. They are in its main file, and so in its backups,
 * since they outlive the rows that they could be made from. */
#pragma once

#include "store/rollups/backend.h"

extern const RollupOps sqlite_rollups;
