/* rollups.h: roll-ups in PostgreSQL. */
#pragma once

#include "store/rollups/backend.h"

extern const RollupOps postgres_rollups;
