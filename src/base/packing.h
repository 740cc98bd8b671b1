/* packing.h: numbers and text in few bytes. An integer is a zigzag varint, as in Protocol Buffers,
 * and text follows its length. Damaged bytes give wrong values, but are never read past their end.
 */
#pragma once

#include "base/buf.h"

enum { PACKED_BITS_PER_BYTE = 7, PACKED_MORE_FOLLOWS = 0x80, LONGEST_PACKED_INT = 10 };

/* Returns its end. */
static inline char *pack_int_at(char *at, int64_t value)
{
    uint64_t rest = (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0);
    for (; rest >= PACKED_MORE_FOLLOWS; rest >>= PACKED_BITS_PER_BYTE)
        *at++ = (char)(rest | PACKED_MORE_FOLLOWS);
    *at++ = (char)rest;
    return at;
}

static inline void pack_int(Buf *out, int64_t value)
{
    buf_reserve(out, LONGEST_PACKED_INT);
    out->len = pack_int_at(out->ptr + out->len, value) - out->ptr;
}

static inline int64_t unpack_int(Str *bytes)
{
    uint64_t value = 0;
    for (unsigned shift = 0; bytes->len && shift < 64; shift += PACKED_BITS_PER_BYTE) {
        uint64_t byte = (unsigned char)*bytes->ptr++;
        bytes->len--;
        value |= byte % PACKED_MORE_FOLLOWS << shift;
        if (byte < PACKED_MORE_FOLLOWS)
            break;
    }
    return (int64_t)(value >> 1 ^ -(value & 1));
}

static inline void pack_str(Buf *out, Str text)
{
    pack_int(out, (int64_t)text.len);
    buf_add(out, text);
}

static inline Str unpack_str(Str *bytes)
{
    size_t length = unpack_int(bytes);
    Str text = {bytes->ptr, MIN(length, bytes->len)};
    *bytes = str_skip(*bytes, text.len);
    return text;
}
