/* arena.h: memory that is all released together. A zeroed Arena is ready to use.
 * Threads: one at a time. Text that an arena returns is NUL-terminated past its length. */
#pragma once

#include "base/str.h"

#include <stdarg.h>

typedef struct {
    struct ArenaBlock *blocks;
    char *next;
    size_t room;
    size_t size; /* Bytes taken from the heap. */
} Arena;

/* One that first uses up that memory, which stays the caller's. It must be aligned for any type. */
static inline Arena arena_over(void *memory, size_t size)
{
    return (Arena){.next = memory, .room = size};
}

void arena_release(Arena *arena); /* Leaves it empty and usable. */

void *arena_alloc(Arena *arena, size_t size); /* Not zeroed. */
void *arena_zeroed(Arena *arena, size_t count, size_t size);
#define ARENA_NEW(arena, Type) ((Type *)arena_zeroed(arena, 1, sizeof(Type)))
#define ARENA_ARRAY(arena, Type, count) ((Type *)arena_zeroed(arena, count, sizeof(Type)))

/* Returns the array with the item added. Start from an empty one, and grow it in no other way. */
void *arena_append(Arena *arena, const void *items, size_t count, const void *item, size_t size);
#define ARENA_APPEND(arena, items, count, item)                                      \
    do {                                                                             \
        __typeof__(*(items)) appended = (item);                                      \
        (items) = arena_append(arena, items, (count)++, &appended, sizeof appended); \
    } while (0)

Str arena_copy(Arena *arena, Str text);
Str arena_join(Arena *arena, const Str *parts, size_t count);
#define ARENA_CONCAT(arena, ...) \
    arena_join(arena, (Str[]){__VA_ARGS__}, sizeof((Str[]){__VA_ARGS__}) / sizeof(Str))
Str arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
Str arena_vprintf(Arena *arena, const char *format, va_list args) PRINTF_LIKE(2, 0);
