#include "base/buf.h"

void buf_free(Buf *buf)
{
    free(buf->ptr);
    *buf = (Buf){0};
}

void buf_reserve(Buf *buf, size_t more)
{
    size_t needed = buf->len + more + 1;
    if (needed <= buf->capacity)
        return;
    buf->capacity = MAX(needed, MAX(2 * buf->capacity, 128));
    buf->ptr = must(realloc(buf->ptr, buf->capacity));
}

void buf_add(Buf *buf, Str text)
{
    buf_reserve(buf, text.len);
    if (text.len)
        memcpy(buf->ptr + buf->len, text.ptr, text.len);
    buf->len += text.len;
    buf->ptr[buf->len] = '\0';
}

void buf_add_char(Buf *buf, char c)
{
    buf_add(buf, (Str){&c, 1});
}

void buf_printf(Buf *buf, const char *format, ...)
{
    Arena scratch = {0};
    va_list args;
    va_start(args, format);
    buf_add(buf, arena_vprintf(&scratch, format, args));
    va_end(args);
    arena_release(&scratch);
}

Str buf_finish(Buf *buf, Arena *arena)
{
    Str text = arena_copy(arena, buf_str(buf));
    buf_free(buf);
    return text;
}
