#include "base/arena.h"

#include <stdalign.h>
#include <stdio.h>

#define SMALLEST_BLOCK 1000 /* With its header, still within malloc's per-thread cache. */
#define LARGEST_BLOCK KIB(64)

typedef struct ArenaBlock {
    struct ArenaBlock *previous;
    alignas(max_align_t) char bytes[];
} ArenaBlock;

void arena_release(Arena *arena)
{
    /* The Arena itself may live in one of its blocks, so it is cleared first. */
    ArenaBlock *block = arena->blocks;
    *arena = (Arena){0};
    while (block) {
        ArenaBlock *previous = block->previous;
        free(block);
        block = previous;
    }
}

static char *add_block(Arena *arena, size_t size)
{
    ArenaBlock *block = must(malloc(sizeof *block + size));
    block->previous = arena->blocks;
    arena->blocks = block;
    arena->size += size;
    return block->bytes;
}

void *arena_alloc(Arena *arena, size_t size)
{
#ifdef FUZZING /* So that AddressSanitizer sees where each allocation ends. */
    return add_block(arena, size);
#endif
    size = roundup(MAX(size, 1), alignof(max_align_t));
    if (size > arena->room) {
        size_t usual = CLAMP(arena->size / 2, SMALLEST_BLOCK, LARGEST_BLOCK);
        if (size > usual / 2) /* A block of its own, so that the current one is not wasted. */
            return add_block(arena, size);
        arena->next = add_block(arena, usual);
        arena->room = usual;
    }
    void *memory = arena->next;
    arena->next += size;
    arena->room -= size;
    return memory;
}

void *arena_zeroed(Arena *arena, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        panic("array too large");
    return memset(arena_alloc(arena, total), 0, total);
}

static void *with_room(Arena *arena, const void *items, size_t count, size_t item_size)
{
    enum { FIRST_CAPACITY = 4 };
    if (count == 0)
        return arena_alloc(arena, FIRST_CAPACITY * item_size);
    /* The capacity is implied: the next power of two. */
    if (count < FIRST_CAPACITY || !powerof2(count))
        return (void *)items;
    return memcpy(arena_alloc(arena, 2 * count * item_size), items, count * item_size);
}

void *arena_append(Arena *arena, const void *items, size_t count, const void *item, size_t size)
{
    char *grown = with_room(arena, items, count, size);
    memcpy(grown + count * size, item, size);
    return grown;
}

Str arena_copy(Arena *arena, Str text)
{
    return arena_join(arena, &text, 1);
}

Str arena_join(Arena *arena, const Str *parts, size_t count)
{
    size_t length = 0;
    for (size_t i = 0; i < count; i++)
        length += parts[i].len;

    char *joined = arena_alloc(arena, length + 1);
    char *end = joined;
    for (size_t i = 0; i < count; i++)
        if (parts[i].len)
            end = mempcpy(end, parts[i].ptr, parts[i].len);
    *end = '\0';
    return (Str){joined, length};
}

Str arena_vprintf(Arena *arena, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    size_t length = vsnprintf(NULL, 0, format, args);
    char *text = arena_alloc(arena, length + 1);
    vsnprintf(text, length + 1, format, again);
    va_end(again);
    return (Str){text, length};
}

Str arena_printf(Arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    Str text = arena_vprintf(arena, format, args);
    va_end(args);
    return text;
}
