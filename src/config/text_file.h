/* text_file.h: reads a small file that a person wrote. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#define MAX_TEXT_FILE_BYTES MIB(1)

/* The text is UTF-8 with no NUL and no byte order mark. The error names the file. */
MUST_USE bool text_file_read(Arena *arena, const char *path, Str *text, Error *err);
/* The line, from 1, that the byte at this offset is on. */
size_t text_line_at(Str text, size_t offset);
/* Refuses an unquoted value that opens with a word processor's quote, which would stay in it. */
MUST_USE bool text_check_quotes(Str unquoted, Error *err);
