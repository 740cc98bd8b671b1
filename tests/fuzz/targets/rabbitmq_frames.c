/* What a RabbitMQ broker sends: methods, and messages put together from their frames. */
#include "target.h"

#include "content.h"

#define MAX_BODY_BYTES 64

#define FRAME(type, size, payload) type "\0\1\0\0\0" size payload "\xce"
#define DELIVER FRAME("\1", "\x13", "\0\x3c\0\x3c\1c\0\0\0\0\0\0\0\1\0\1x\1k")
#define RETURN FRAME("\1", "\x0c", "\0\x3c\0\x32\1\x38\1n\1x\1k")
#define HEADER(size, properties) FRAME("\2", size, "\0\x3c\0\0\0\0\0\0\0\0\0\2" properties)
#define TABLE "\0\0\0\x1f\1sS\0\0\0\1v\1lA\0\0\0\4t\1b\xff\1mF\0\0\0\5\1nu\0\7"

FUZZ_SEEDS(STR_INIT(DELIVER HEADER("\x36", "\xb0\x80\1j" TABLE "\2\1i") FRAME("\3", "\2", "{}")),
           STR_INIT(RETURN HEADER("\x0e", "\0\0") FRAME("\3", "\1", "{") FRAME("\3", "\1", "}")),
           STR_INIT(FRAME("\1", "\x14", "\0\x0a\0\x0a\0\x09\0\0\0\0\0\0\0\1P\0\0\0\1e")));

static Str header_of(Arena *arena, const Message *message)
{
    Str header = {0};
    Failure failure;
    return message_encode_header(arena, message, &header, &failure) ? header : (Str){0};
}

/* A message that is published again, as a delayed one is, keeps its properties. */
static void check_message(Arena *arena, const PosternAmqpDelivery *delivery)
{
    HOLDS(delivery->message.size <= MAX_BODY_BYTES && delivery->early_ms >= 0);
    Str header = header_of(arena, &delivery->message), properties;
    if (delivery->defect || !header.len)
        return;
    Message again = {0};
    Failure failure;
    uint64_t size;
    HOLDS(frame_split_header(header, &size, &properties) && size == delivery->message.size);
    HOLDS(message_decode_properties(arena, properties, &again, &failure));
    again.size = size;
    HOLDS(str_eq(header_of(arena, &again), header));
}

static bool take_frame(Arena *arena, Frame frame, Content **content)
{
    if (!*content) {
        Method method;
        bool is_sound = method_decode(&method, frame.payload);
        *content = is_sound ? content_begin(&method) : NULL;
        method_release(&method);
        return is_sound;
    }
    if (!content_add(*content, frame, MAX_BODY_BYTES))
        return false;
    if (content_is_complete(*content)) {
        check_message(arena, &(*content)->delivery);
        content_free(*content);
        *content = NULL;
    }
    return true;
}

bool fuzz_target(Arena *arena, Str input)
{
    struct evbuffer *unread = must(evbuffer_new()), *rewritten = must(evbuffer_new());
    evbuffer_add(unread, input.ptr, input.len);
    Content *content = NULL;
    Frame frame;
    while (frame_peek(unread, &frame) == FRAME_COMPLETE && take_frame(arena, frame, &content)) {
        frame_write(rewritten, frame);
        frame_drain(unread, frame);
    }
    Str taken = {(const char *)evbuffer_pullup(rewritten, -1), evbuffer_get_length(rewritten)};
    HOLDS(str_starts_with(input, taken));

    bool is_whole = taken.len == input.len && !content;
    content_free(content);
    evbuffer_free(unread);
    evbuffer_free(rewritten);
    return is_whole;
}
