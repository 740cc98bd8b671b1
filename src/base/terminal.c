#include "base/terminal.h"

#include <ctype.h>

size_t terminal_control_length(Str text)
{
    unsigned char first = text.ptr[0];
    if (first == 0xc2 && text.len > 1 && (unsigned char)text.ptr[1] < 0xa0)
        return 2; /* U+0080 to U+009F. */
    return iscntrl(first) ? 1 : 0;
}

static void print_utf8(FILE *out, Str text)
{
    while (text.len) {
        unsigned char first = text.ptr[0];
        size_t control = terminal_control_length(text);
        fputc(!control ? first : isspace(first) ? ' ' : '?', out);
        text = str_skip(text, MAX(control, 1));
    }
}

void terminal_print(FILE *out, Str text)
{
    for (size_t valid; (valid = str_utf8_prefix(text)) < text.len;) {
        print_utf8(out, (Str){text.ptr, valid});
        fputc('?', out);
        text = str_skip(text, valid + 1);
    }
    print_utf8(out, text);
}
