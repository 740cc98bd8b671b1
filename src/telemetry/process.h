/* process.h: what this process is using, as the kernel tells it. Any thread. */
#pragma once

#include "base/clock.h"

/* What cannot be read, as without /proc, is 0. */
typedef struct {
    Micros cpu_time;
    int64_t resident_bytes;
    int64_t open_files, max_files;
} ProcessUsage;

ProcessUsage process_usage(void);
