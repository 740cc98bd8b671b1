#include "otlp/writer.h"

#include "base/encoding.h"
#include "base/number_text.h"
#include "otlp/protobuf.h"

Writer writer_new(Arena *arena, Format format)
{
    if (format == FORMAT_JSON)
        return (Writer){.json = json_new_object(arena)};
    return (Writer){.bytes = ARENA_NEW(arena, Buf), .json.arena = arena};
}

Str writer_finish(Writer root)
{
    return root.bytes ? buf_finish(root.bytes, root.json.arena) : json_write(root.json);
}

Writer write_message(Writer out, Tag tag)
{
    if (out.bytes)
        out.start = protobuf_begin(out.bytes, tag.number);
    else
        out.json = json_add_object(out.json, tag.name);
    return out;
}

Writer write_item(Writer out, Tag tag)
{
    if (out.bytes)
        return write_message(out, tag);
    JsonOut array = out.json;
    array.value = yyjson_mut_obj_get(out.json.value, tag.name);
    out.json = json_add_object(array.value ? array : json_add_array(out.json, tag.name), NULL);
    return out;
}

void write_end(Writer inner)
{
    if (inner.bytes)
        protobuf_end(inner.bytes, inner.start);
}

void write_text(Writer out, Tag tag, Str text)
{
    if (!out.bytes)
        json_add_str(out.json, tag.name, text);
    else /* One bad byte would have a collector refuse the whole batch. */
        protobuf_add_bytes(out.bytes, tag.number,
                           str_is_utf8(text) ? text : utf8_repair(out.json.arena, text));
}

void write_id(Writer out, Tag tag, Str bytes)
{
    if (out.bytes)
        protobuf_add_bytes(out.bytes, tag.number, bytes);
    else
        json_add_str(out.json, tag.name, hex_encode(out.json.arena, bytes));
}

void write_bool(Writer out, Tag tag, bool value)
{
    if (out.bytes)
        protobuf_add_varint(out.bytes, tag.number, value);
    else
        json_add_bool(out.json, tag.name, value);
}

void write_enum(Writer out, Tag tag, int value)
{
    if (out.bytes)
        protobuf_add_varint(out.bytes, tag.number, value);
    else
        json_add_int(out.json, tag.name, value);
}

/* In JSON a 64-bit integer is text, lest a reader take it for a double. */
static void add_json_int64(JsonOut out, const char *key, int64_t value)
{
    json_add_str(out, key, decimal_encode(out.arena, value));
}

static void add_json_double(JsonOut out, const char *key, double value)
{
    json_add_raw(out, key, number_text(out.arena, value, NUMBER_JSON));
}

void write_int64(Writer out, Tag tag, int64_t value)
{
    if (out.bytes)
        protobuf_add_varint(out.bytes, tag.number, value);
    else
        add_json_int64(out.json, tag.name, value);
}

void write_fixed64(Writer out, Tag tag, int64_t value)
{
    if (out.bytes)
        protobuf_add_fixed64(out.bytes, tag.number, &value);
    else
        add_json_int64(out.json, tag.name, value);
}

void write_double(Writer out, Tag tag, double value)
{
    if (out.bytes)
        protobuf_add_fixed64(out.bytes, tag.number, &value);
    else
        add_json_double(out.json, tag.name, value);
}

void write_fixed64s(Writer out, Tag tag, const int64_t *values, size_t count)
{
    if (out.bytes) {
        protobuf_add_packed64(out.bytes, tag.number, values, count);
        return;
    }
    JsonOut array = json_add_array(out.json, tag.name);
    for (size_t i = 0; i < count; i++)
        add_json_int64(array, NULL, values[i]);
}

void write_doubles(Writer out, Tag tag, const double *values, size_t count)
{
    if (out.bytes) {
        protobuf_add_packed64(out.bytes, tag.number, values, count);
        return;
    }
    JsonOut array = json_add_array(out.json, tag.name);
    for (size_t i = 0; i < count; i++)
        add_json_double(array, NULL, values[i]);
}
