#include "otlp/protobuf.h"

#include <endian.h>

#define MAX_VARINT_BYTES 10
#define MORE_FOLLOWS 0x80

typedef enum { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_SIZED = 2, WIRE_FIXED32 = 5 } WireType;

static Str varint(char room[MAX_VARINT_BYTES], uint64_t value)
{
    size_t length = 0;
    for (; value >= MORE_FOLLOWS; value >>= 7)
        room[length++] = (char)(value | MORE_FOLLOWS);
    room[length++] = (char)value;
    return (Str){room, length};
}

static void add_number(Buf *out, uint64_t value)
{
    char room[MAX_VARINT_BYTES];
    buf_add(out, varint(room, value));
}

static void add_key(Buf *out, int field, WireType type)
{
    add_number(out, (uint64_t)field << 3 | type);
}

static void add_word(Buf *out, const void *value)
{
    uint64_t word;
    memcpy(&word, value, sizeof word);
    word = htole64(word);
    buf_add(out, (Str){(const char *)&word, sizeof word});
}

void protobuf_add_varint(Buf *out, int field, uint64_t value)
{
    add_key(out, field, WIRE_VARINT);
    add_number(out, value);
}

void protobuf_add_bytes(Buf *out, int field, Str bytes)
{
    add_key(out, field, WIRE_SIZED);
    add_number(out, bytes.len);
    buf_add(out, bytes);
}

void protobuf_add_fixed64(Buf *out, int field, const void *value)
{
    add_key(out, field, WIRE_FIXED64);
    add_word(out, value);
}

void protobuf_add_packed64(Buf *out, int field, const void *values, size_t count)
{
    add_key(out, field, WIRE_SIZED);
    add_number(out, count * sizeof(uint64_t));
    for (size_t i = 0; i < count; i++)
        add_word(out, (const char *)values + i * sizeof(uint64_t));
}

size_t protobuf_begin(Buf *out, int field)
{
    add_key(out, field, WIRE_SIZED);
    buf_add_char(out, 0); /* Room for the length of most. */
    return out->len;
}

void protobuf_end(Buf *out, size_t start)
{
    char room[MAX_VARINT_BYTES];
    size_t size = out->len - start;
    Str length = varint(room, size);
    if (length.len > 1) {
        buf_add(out, str_skip(length, 1));
        memmove(out->ptr + start + length.len - 1, out->ptr + start, size);
    }
    memcpy(out->ptr + start - 1, length.ptr, length.len);
}

static bool take_number(Str *rest, uint64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < MIN(rest->len, MAX_VARINT_BYTES); i++) {
        unsigned char byte = rest->ptr[i];
        *value |= (uint64_t)(byte % MORE_FOLLOWS) << 7 * i;
        if (byte < MORE_FOLLOWS) {
            *rest = str_skip(*rest, i + 1);
            return true;
        }
    }
    return false;
}

static bool take_bytes(Str *rest, uint64_t count, Str *bytes)
{
    if (count > rest->len)
        return false;
    *bytes = (Str){rest->ptr, count};
    *rest = str_skip(*rest, count);
    return true;
}

bool protobuf_next(Str *message, ProtobufField *field)
{
    uint64_t key, size;
    if (!take_number(message, &key) || key > UINT32_MAX)
        return false;
    *field = (ProtobufField){.number = (int)(key >> 3)};
    switch (key & 7) {
    case WIRE_VARINT:
        return take_number(message, &field->value);
    case WIRE_FIXED64:
        return take_bytes(message, sizeof(uint64_t), &field->bytes);
    case WIRE_SIZED:
        return take_number(message, &size) && take_bytes(message, size, &field->bytes);
    case WIRE_FIXED32:
        return take_bytes(message, sizeof(uint32_t), &field->bytes);
    default:
        return false;
    }
}

ProtobufField protobuf_find(Str message, int number)
{
    for (ProtobufField field; protobuf_next(&message, &field);)
        if (field.number == number)
            return field;
    return (ProtobufField){0};
}
