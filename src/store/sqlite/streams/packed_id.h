/* packed_id.h: an id in a block. Most end in a UUID, which would otherwise be half of the index.
 *
 * Such an id is -1 less the length of what precedes the UUID, then that text, then 16 bytes. Any
 * other is text as in base/packing.h. */
#pragma once

#include "base/buf.h"

#define PACKED_ID_SAVING 20 /* The most by which an id is longer than its packed form. */

void pack_id(Buf *out, Str id);
/* Writes it at `room`, and returns it. */
Str unpack_id(Str *bytes, char *room);
