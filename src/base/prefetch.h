/* prefetch.h: asks for memory just before it is needed. An event passes through three threads and
 * waits between them, so each finds it out of its cache, and would fetch it a line at a time. */
#pragma once

#include "base/core.h"

#define CACHE_LINE 64

/* It reads nothing, so any address is safe. */
static inline void prefetch(const void *start, size_t size)
{
    enum { MOST_BYTES = 4096 }; /* By then the processor has seen the pattern for itself. */
    for (size_t at = 0; at < MIN(size, MOST_BYTES); at += CACHE_LINE)
        __builtin_prefetch((const char *)start + at);
}
