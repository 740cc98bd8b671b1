/* backoff.h: how long to wait before trying a peer again. */
#pragma once

#include "base/clock.h"

/* Counts one more failure in a row. The wait doubles from 0.1 s to 5 s, with jitter. */
Micros backoff_next(int *failures);
