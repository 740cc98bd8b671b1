#include "config/text_file.h"

#include "base/buf.h"
#include "base/encoding.h"

#include <errno.h>
#include <stdio.h>

size_t text_line_at(Str text, size_t offset)
{
    size_t line = 1;
    for (size_t i = 0; i < MIN(offset, text.len); i++)
        line += text.ptr[i] == '\n';
    return line;
}

/* Stops soon after the limit, since the file may be a pipe that never ends. */
static bool read_bounded(Arena *arena, const char *path, Str *bytes, Error *err)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return fail(err, ERR_INVALID, "cannot read %s: %s", path, strerror(errno));

    Buf content = {0};
    char chunk[4096];
    while (content.len <= MAX_TEXT_FILE_BYTES && !feof(file) && !ferror(file))
        buf_add(&content, (Str){chunk, fread(chunk, 1, sizeof chunk, file)});
    int failure = ferror(file) ? errno : 0;
    fclose(file);

    *bytes = buf_finish(&content, arena);
    if (failure)
        return fail(err, ERR_INVALID, "cannot read %s: %s", path, strerror(failure));
    if (bytes->len > MAX_TEXT_FILE_BYTES)
        return fail(err, ERR_INVALID, "%s is larger than %zu MiB", path,
                    MAX_TEXT_FILE_BYTES / MIB(1));
    return true;
}

bool text_file_read(Arena *arena, const char *path, Str *text, Error *err)
{
    Str bytes;
    if (!read_bounded(arena, path, &bytes, err))
        return false;
    size_t valid = MIN(str_utf8_prefix(bytes), strlen(bytes.ptr));
    if (valid < bytes.len)
        return fail(err, ERR_INVALID,
                    "%s:%zu: this is not UTF-8 text; if the file was saved as UTF-16 or in another "
                    "encoding, save it as UTF-8",
                    path, text_line_at(bytes, valid));
    *text = utf8_skip_bom(bytes);
    return true;
}

bool text_check_quotes(Str unquoted, Error *err)
{
    if (str_starts_with(unquoted, STR("\u201c")) || str_starts_with(unquoted, STR("\u2018")))
        return fail(err, ERR_INVALID,
                    "its value starts with a curly quote; use plain quotes in its place or, to "
                    "keep it, around it");
    return true;
}
