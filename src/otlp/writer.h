/* writer.h: writes an OTLP message as protobuf or as OTLP's JSON, from one description. Pure.
 * Text is borrowed until the message is finished. */
#pragma once

#include "base/buf.h"
#include "base/json_writer.h"

typedef enum { FORMAT_PROTOBUF, FORMAT_JSON } Format;

/* A field of a message: its number in protobuf, and its name in JSON. */
typedef struct {
    int number;
    const char *name;
} Tag;

#define TAG(number, name) ((Tag){number, name})

/* A message that is being filled. Only the innermost that has not ended may be written to. */
typedef struct {
    Buf *bytes; /* NULL for JSON. */
    size_t start;
    JsonOut json;
} Writer;

Writer writer_new(Arena *arena, Format format);
Str writer_finish(Writer root);

Writer write_message(Writer out, Tag tag);
Writer write_item(Writer out, Tag tag); /* One more of a repeated message. */
void write_end(Writer inner);

void write_text(Writer out, Tag tag, Str text);
void write_id(Writer out, Tag tag, Str bytes);
void write_bool(Writer out, Tag tag, bool value);
void write_enum(Writer out, Tag tag, int value);
void write_int64(Writer out, Tag tag, int64_t value);
void write_fixed64(Writer out, Tag tag, int64_t value);
void write_double(Writer out, Tag tag, double value);
void write_fixed64s(Writer out, Tag tag, const int64_t *values, size_t count);
void write_doubles(Writer out, Tag tag, const double *values, size_t count);
