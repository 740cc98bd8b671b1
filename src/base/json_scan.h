/* json_scan.h: finds the items of an array, so that each can fail by itself. */
#pragma once

#include "base/json.h"

typedef struct {
    JsonText *items;
    size_t count;
} JsonTexts;

/* The text is an object whose member `name` is an array. Each item is a slice of the text, with its
 * quotes and brackets paired, and comes parsed if it is a sound object. All the rest is checked. */
MUST_USE bool json_scan_items(Arena *arena, Str text, const char *name, size_t max_items,
                              JsonTexts *items, Error *err);
