/* filter_change.h: whether a filter may pass other events in Postern than it did in Outpost. Pure.
 * It cannot know the events, so it errs towards saying so. docs/filters.md lists the differences.
 */
#pragma once

#include "base/json.h"

/* Says how, or is NULL if the filter means the same to both. It must be one that filter_read()
 * accepts. */
const char *filter_change(Json *filter);
