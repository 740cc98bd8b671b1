/* protobuf.h: as much of protobuf's wire format as OTLP needs. Pure. */
#pragma once

#include "base/buf.h"

void protobuf_add_varint(Buf *out, int field, uint64_t value);
void protobuf_add_bytes(Buf *out, int field, Str bytes);
void protobuf_add_fixed64(Buf *out, int field, const void *value); /* An integer or a double. */
void protobuf_add_packed64(Buf *out, int field, const void *values, size_t count);
/* Around the fields of a nested message. The second takes what the first returns. */
size_t protobuf_begin(Buf *out, int field);
void protobuf_end(Buf *out, size_t start);

typedef struct {
    int number;
    uint64_t value; /* Of a varint. */
    Str bytes;      /* Of text or a message. */
} ProtobufField;

/* Takes the next field off the message. False at its end, or at anything malformed. */
MUST_USE bool protobuf_next(Str *message, ProtobufField *field);
ProtobufField protobuf_find(Str message, int number); /* Zeroed if it is absent. */
