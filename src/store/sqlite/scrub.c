#include "store/sqlite/scrub.h"

/* From "Database File Format", section 1.6. */
enum { INDEX_LEAF = 0x0a, TABLE_LEAF = 0x0d };
enum { CELL_COUNT_AT = 3, CONTENT_START_AT = 5, LEAF_HEADER_BYTES = 8, CELL_POINTER_BYTES = 2 };

/* Pages that are not in a tree begin with a page number. In a file of fewer pages than this, its
 * first byte is well below a leaf's. */
#define MAX_PAGES 0x08000000LL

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

static int write_page(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset)
{
    const unsigned char *page = data;
    if (size < LEAF_HEADER_BYTES || (page[0] != TABLE_LEAF && page[0] != INDEX_LEAF))
        return plain->xWrite(file, data, size, offset);

    int start = LEAF_HEADER_BYTES + CELL_POINTER_BYTES * read_16(page + CELL_COUNT_AT);
    int end = read_16(page + CONTENT_START_AT);
    sqlite3_int64 file_size;
    if (start >= end || end > size || is_zero(page + start, end - start) ||
        plain->xFileSize(file, &file_size) != SQLITE_OK || file_size / size >= MAX_PAGES)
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
