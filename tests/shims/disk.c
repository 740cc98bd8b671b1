/* A disk that misbehaves on request, for the files in the folder SHIM_DISK.
 *
 * A test asks by making a file in SHIM_CONTROLS, named FAULT.CALL.FILE, where CALL is read, write
 * or sync, and FILE may be "any":
 *
 *   fail    The next such call fails with EIO, and the request is removed.
 *   full    Every one fails with ENOSPC.
 *   stall   Every one makes held.CALL.FILE, and waits until that or the request is removed.
 *
 * If there is a file named journal, each change is appended to it as the line "KIND FILE NUMBER
 * LENGTH" and that many bytes. From it a test can work out what any power cut would have left. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))
#define POLL_MICROS 2000

typedef struct {
    char text[PATH_MAX];
} Path;

/* "." for the folder itself, and NULL for what is not on the disk. */
static const char *name_on_disk(const char *path)
{
    const char *folder = getenv("SHIM_DISK");
    if (!folder)
        return NULL;
    size_t length = strlen(folder);
    if (strncmp(path, folder, length) != 0)
        return NULL;
    if (path[length] == '\0')
        return ".";
    return path[length] == '/' ? path + length + 1 : NULL;
}

static const char *name_of(int fd, Path *path)
{
    char link[64];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, path->text, sizeof path->text - 1);
    path->text[length < 0 ? 0 : length] = '\0';
    return name_on_disk(path->text);
}

static Path control(const char *fault, const char *call, const char *name)
{
    Path path;
    snprintf(path.text, sizeof path.text, "%s/%s.%s.%s", getenv("SHIM_CONTROLS"), fault, call,
             name);
    return path;
}

static bool exists(Path path)
{
    return access(path.text, F_OK) == 0;
}

static void wait_while_stalled(const char *call, const char *name)
{
    Path request = control("stall", call, name), held = control("held", call, name);
    if (!exists(request))
        return;
    mknod(held.text, S_IFREG | 0600, 0);
    while (exists(request) && exists(held))
        usleep(POLL_MICROS);
    REAL(unlink)(held.text);
}

static bool meets_no_fault(const char *call, const char *name)
{
    wait_while_stalled(call, name);
    bool fails = REAL(unlink)(control("fail", call, name).text) == 0;
    bool is_full = exists(control("full", call, name));
    if (fails || is_full)
        errno = fails ? EIO : ENOSPC;
    return !fails && !is_full;
}

/* Sets errno if not. */
static bool may_go_on(const char *call, const char *name)
{
    return !name || (meets_no_fault(call, name) && meets_no_fault(call, "any"));
}

static void record(const char *kind, const char *name, off_t number, const void *bytes, size_t size)
{
    int caller_errno = errno;
    Path path;
    snprintf(path.text, sizeof path.text, "%s/journal", getenv("SHIM_CONTROLS"));
    int journal = name ? open(path.text, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (journal >= 0) {
        char line[PATH_MAX];
        int length = snprintf(line, sizeof line, "%s %s %ld %zu\n", kind, name, number, size);
        struct iovec parts[] = {{line, length}, {(void *)bytes, size}};
        if (writev(journal, parts, 2) != length + (ssize_t)size)
            abort();
        close(journal);
    }
    errno = caller_errno;
}

/* The calls that SQLite and Postern make. A test checks that the journal misses no change. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

ssize_t pread64(int fd, void *bytes, size_t size, off_t offset)
{
    return may_go_on("read", name_of(fd, &(Path){0})) ? REAL(pread64)(fd, bytes, size, offset) : -1;
}

ssize_t pwrite64(int fd, const void *bytes, size_t size, off_t offset)
{
    Path path;
    const char *name = name_of(fd, &path);
    ssize_t written = may_go_on("write", name) ? REAL(pwrite64)(fd, bytes, size, offset) : -1;
    if (written > 0)
        record("write", name, offset, bytes, written);
    return written;
}

int ftruncate64(int fd, off_t size)
{
    int result = REAL(ftruncate64)(fd, size);
    if (result == 0)
        record("truncate", name_of(fd, &(Path){0}), size, NULL, 0);
    return result;
}

/* What stdio writes cannot be intercepted. It moves the file's position, which SQLite never does.
 */
static void record_streamed(int fd, const char *path, const char *name)
{
    char bytes[BUFSIZ];
    if (!name || lseek(fd, 0, SEEK_CUR) <= 0)
        return;
    int reader = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = read(reader, bytes, sizeof bytes);
    close(reader);
    if (size > 0)
        record("write", name, 0, bytes, size);
}

int fsync(int fd)
{
    Path path;
    const char *name = name_of(fd, &path);
    record_streamed(fd, path.text, name);
    int result = may_go_on("sync", name) ? REAL(fsync)(fd) : -1;
    record(result == 0 ? "sync" : "failed-sync", name, 0, NULL, 0);
    return result;
}

int fdatasync(int fd)
{
    return fsync(fd);
}

int unlink(const char *path)
{
    int result = REAL(unlink)(path);
    if (result == 0)
        record("unlink", name_on_disk(path), 0, NULL, 0);
    return result;
}

int rename(const char *from, const char *to)
{
    int result = REAL(rename)(from, to);
    const char *new_name = name_on_disk(to);
    if (result == 0 && new_name)
        record("rename", name_on_disk(from), 0, new_name, strlen(new_name));
    return result;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
