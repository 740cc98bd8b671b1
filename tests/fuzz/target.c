#include "target.h"

#include "base/encoding.h"

#include <stdio.h>

static Str current_input;

bool fuzz_run(Str input)
{
    char *copy = must(malloc(MAX(input.len, 1)));
    if (input.len)
        memcpy(copy, input.ptr, input.len);
    current_input = input;

    Arena arena = {0};
    bool is_accepted = fuzz_target(&arena, (Str){copy, input.len});
    arena_release(&arena);
    free(copy);
    return is_accepted;
}

void fuzz_report(const char *property, const char *file, int line)
{
    Arena arena = {0};
    Str shown = percent_encode_except(&arena, current_input, " !\"#$&'()*+,/:;<=>?@[\\]^`{|}");
    fprintf(stderr, "%s:%d: %s does not hold for this input, percent-encoded:\n%s\n", file, line,
            property, shown.ptr);
    abort();
}

Str fuzz_take_piece(Str *rest)
{
    size_t wanted = 1 + (unsigned char)rest->ptr[0] % 13;
    Str piece = {rest->ptr, MIN(wanted, rest->len)};
    *rest = str_skip(*rest, piece.len);
    return piece;
}

Str fuzz_take_all(Str *rest)
{
    Str all = *rest;
    *rest = (Str){0};
    return all;
}

bool is_text(Str text)
{
    return str_is_utf8(text) && !str_contains(text, STR("\0"));
}

bool lies_within(Str part, Str whole)
{
    return !part.len || (part.ptr >= whole.ptr && part.ptr + part.len <= whole.ptr + whole.len);
}
