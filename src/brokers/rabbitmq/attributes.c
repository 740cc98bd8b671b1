#include "brokers/rabbitmq/attributes.h"

#include "base/encoding.h"
#include "base/json_writer.h"

#include <math.h>

static bool is_text(const PosternAmqpField *field)
{
    return field->type == POSTERN_AMQP_TEXT || field->type == POSTERN_AMQP_BYTES;
}

static Str text_of(const PosternAmqpField *field)
{
    return (Str){field->text.data, field->text.size};
}

/* NOLINTNEXTLINE(misc-no-recursion): the library bounds the depth. */
static void add_value(JsonOut out, const char *key, const PosternAmqpField *field)
{
    bool is_table = field->type == POSTERN_AMQP_TABLE;
    if (is_table || field->type == POSTERN_AMQP_ARRAY) {
        JsonOut inner = is_table ? json_add_object(out, key) : json_add_array(out, key);
        for (size_t i = 0; i < field->table.count; i++)
            add_value(inner, is_table ? field->table.fields[i].name : NULL,
                      &field->table.fields[i]);
    } else if (is_text(field)) {
        json_add_str(out, key, text_of(field));
    } else if (field->type == POSTERN_AMQP_BOOLEAN) {
        json_add_bool(out, key, field->boolean);
    } else if (field->type == POSTERN_AMQP_INTEGER || field->type == POSTERN_AMQP_TIMESTAMP) {
        json_add_int(out, key, field->integer);
    } else if (field->type == POSTERN_AMQP_REAL && isfinite(field->real)) {
        json_add_raw(out, key, arena_printf(out.arena, "%.17g", field->real));
    } else if (field->type == POSTERN_AMQP_DECIMAL) {
        json_add_raw(
            out, key,
            arena_printf(out.arena, "%ue-%u", field->decimal.digits, field->decimal.places));
    } else {
        json_add_null(out, key);
    }
}

static Str render(Arena *arena, const PosternAmqpField *header)
{
    if (is_text(header))
        return text_of(header);
    JsonOut list = json_new_array(arena); /* The writer has no lone values. */
    add_value(list, NULL, header);
    Str json = json_write(list);
    return (Str){json.ptr + 1, json.len - 2};
}

static StrPair pair_of(Arena *arena, const char *name, Str value)
{
    return (StrPair){utf8_repair(arena, str_from(name)), utf8_repair(arena, value)};
}

StrMap rabbit_attributes(Arena *arena, const PosternAmqpMessage *message)
{
    const struct {
        const char *name, *value;
    } properties[] = {
        {"exchange", message->exchange},
        {"routing_key", message->routing_key},
        {"message_id", message->message_id},
        {"correlation_id", message->correlation_id},
        {"content_type", message->content_type},
        {"content_encoding", message->content_encoding},
        {"reply_to", message->reply_to},
        {"type", message->type},
        {"user_id", message->user_id},
        {"app_id", message->app_id},
        {"expiration", message->expiration},
        {"timestamp", message->timestamp ? decimal_encode(arena, message->timestamp).ptr : NULL},
        {"priority", message->priority ? decimal_encode(arena, message->priority).ptr : NULL},
    };
    StrPair *pairs = ARENA_ARRAY(arena, StrPair, COUNT_OF(properties) + message->headers.count);
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(properties); i++)
        if (properties[i].value)
            pairs[count++] = pair_of(arena, properties[i].name, str_from(properties[i].value));
    for (size_t i = 0; i < message->headers.count; i++) {
        const PosternAmqpField *header = &message->headers.fields[i];
        pairs[count++] = pair_of(arena, header->name, render(arena, header));
    }
    return strmap_from_pairs(pairs, count);
}
