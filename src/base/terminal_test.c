#include "base/terminal.h"

#include "base/testing.h"

static Str printed(Str text)
{
    char *bytes;
    size_t size;
    FILE *out = must(open_memstream(&bytes, &size));
    terminal_print(out, text);
    fclose(out);
    Str copy = arena_copy(arena, (Str){bytes, size});
    free(bytes);
    return copy;
}

TEST(plain_text_is_shown_as_it_is)
{
    CHECK_STR(printed(STR("café £5 – ✓")), "café £5 – ✓");
    CHECK_STR(printed((Str){0}), "");
}

TEST(no_control_reaches_the_terminal_however_it_is_encoded)
{
    CHECK_STR(printed(STR("a\tb\r\nc")), "a b  c");
    CHECK_STR(printed(STR("\x1b[2J\0\x7f")), "?[2J??");
    CHECK_STR(printed(STR("\xc2\x9bK \x9bK \xc2")), "?K ?K ?");
}
