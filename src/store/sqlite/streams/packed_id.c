#include "store/sqlite/streams/packed_id.h"

#include "base/packing.h"

enum { UUID_BYTES = 16, UUID_LENGTH = UUID_BYTES + PACKED_ID_SAVING, IS_DIGIT = 0x10 };

/* Where each byte's two digits are, and where the dashes. */
static const unsigned char pair_at[UUID_BYTES] = {0,  2,  4,  6,  9,  11, 14, 16,
                                                  19, 21, 24, 26, 28, 30, 32, 34};
static const unsigned char dash_at[] = {8, 13, 18, 23};

/* Not capitals, which would come back as small letters. */
static const unsigned char digit_values[256] = {
    ['0'] = IS_DIGIT, 0x11, 0x12, 0x13, 0x14, 0x15, 0x16, 0x17, 0x18, 0x19,
    ['a'] = 0x1a,     0x1b, 0x1c, 0x1d, 0x1e, 0x1f,
};

static bool read_uuid(const char *text, char uuid[UUID_BYTES])
{
    for (size_t i = 0; i < COUNT_OF(dash_at); i++)
        if (text[dash_at[i]] != '-')
            return false;
    unsigned common_bits = IS_DIGIT;
    for (size_t i = 0; i < UUID_BYTES; i++) {
        const unsigned char *pair = (const unsigned char *)text + pair_at[i];
        unsigned high = digit_values[pair[0]], low = digit_values[pair[1]];
        common_bits &= high & low;
        uuid[i] = (char)(high << 4 | (low & 0xf));
    }
    return common_bits != 0;
}

static void write_uuid(const char uuid[UUID_BYTES], char *text)
{
    static const char digits[] = "0123456789abcdef";
    memset(text, '-', UUID_LENGTH);
    for (size_t i = 0; i < UUID_BYTES; i++) {
        text[pair_at[i]] = digits[(unsigned char)uuid[i] >> 4];
        text[pair_at[i] + 1] = digits[uuid[i] & 0xf];
    }
}

void pack_id(Buf *out, Str id)
{
    char uuid[UUID_BYTES];
    if (id.len < UUID_LENGTH || !read_uuid(id.ptr + id.len - UUID_LENGTH, uuid)) {
        pack_str(out, id);
        return;
    }
    Str prefix = {id.ptr, id.len - UUID_LENGTH};
    pack_int(out, -1 - (int64_t)prefix.len);
    if (prefix.len)
        buf_add(out, prefix);
    buf_add(out, (Str){uuid, sizeof uuid});
}

Str unpack_id(Str *bytes, char *room)
{
    int64_t lead = unpack_int(bytes);
    size_t length = MIN((size_t)(lead < 0 ? -1 - lead : lead), bytes->len);
    if (length)
        memcpy(room, bytes->ptr, length);
    *bytes = str_skip(*bytes, length);
    if (lead >= 0 || bytes->len < UUID_BYTES)
        return (Str){room, length};
    write_uuid(bytes->ptr, room + length);
    *bytes = str_skip(*bytes, UUID_BYTES);
    return (Str){room, length + UUID_LENGTH};
}
