/* assets.h: the scripts and style sheets of web/, which the build bundles into the program. */
#pragma once

#include "base/str.h"

typedef struct {
    Str name; /* Such as portal.js. */
    Str hash; /* Of its contents. */
    Str bytes, gzipped;
} Asset;

extern const Asset assets[];
extern const size_t asset_count;
