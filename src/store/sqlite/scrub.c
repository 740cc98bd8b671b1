#include "store/sqlite/scrub.h"

/* From "Database File Format", section 1.6. The inner pages of a table hold only rowids. */
enum { INDEX_INNER = 0x02, INDEX_LEAF = 0x0a, TABLE_LEAF = 0x0d };
enum { CELL_COUNT_AT = 3, CONTENT_START_AT = 5, CELL_POINTER_BYTES = 2 };
enum { LEAF_HEADER_BYTES = 8, INNER_HEADER_BYTES = 12 };

static const sqlite3_io_methods *plain;
static sqlite3_io_methods scrubbing;

static int read_16(const unsigned char *bytes)
{
    return bytes[0] << 8 | bytes[1];
}

static bool is_zero(const unsigned char *bytes, int count)
{
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, count - 1) == 0;
}

/* A page that is not in a tree begins with a page number, whose first byte can pass for a type
 * once the file has grown that far. Half as far allows for pages that are still in the log. */
static bool is_surely_of_type(sqlite3_file *file, int page_size, int type)
{
    sqlite3_int64 file_size;
    return plain->xFileSize(file, &file_size) == SQLITE_OK &&
           file_size / page_size < (type << 24) / 2;
}

static int write_page(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset)
{
    const unsigned char *page = data;
    int type = size < INNER_HEADER_BYTES ? 0 : page[0];
    if (type != TABLE_LEAF && type != INDEX_LEAF && type != INDEX_INNER)
        return plain->xWrite(file, data, size, offset);

    int start = (type == INDEX_INNER ? INNER_HEADER_BYTES : LEAF_HEADER_BYTES) +
                CELL_POINTER_BYTES * read_16(page + CELL_COUNT_AT);
    int end = read_16(page + CONTENT_START_AT);
    if (start >= end || end > size || is_zero(page + start, end - start) ||
        !is_surely_of_type(file, size, type))
        return plain->xWrite(file, data, size, offset);

    unsigned char *clean = memcpy(must(malloc(size)), page, size);
    memset(clean + start, 0, end - start);
    int result = plain->xWrite(file, clean, size, offset);
    free(clean);
    return result;
}

void scrub_install(Db *db)
{
    sqlite3_file *file = sqlite_main_file(db);
    if (!plain) {
        plain = file->pMethods;
        scrubbing = *plain;
        scrubbing.xWrite = write_page;
    }
    assert(file->pMethods == plain); /* Every database is opened in the same way. */
    file->pMethods = &scrubbing;
}
