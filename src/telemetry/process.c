#include "telemetry/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILES_FOLDER "/proc/self/fd"

static int64_t resident_bytes(void)
{
    char text[128];
    int file = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    ssize_t length = read(file, text, sizeof text);
    close(file);

    Str fields = {text, MAX(length, 0)};
    str_cut(&fields, ' ');
    int64_t pages;
    return str_to_int(str_cut(&fields, ' '), &pages) ? pages * sysconf(_SC_PAGESIZE) : 0;
}

static int64_t open_files(void)
{
    /* From Linux 6.2 the size is the count, which spares listing thousands of sockets. */
    struct stat status;
    if (stat(FILES_FOLDER, &status) == 0 && status.st_size > 0)
        return status.st_size;

    DIR *folder = opendir(FILES_FOLDER);
    if (!folder)
        return 0;
    int64_t count = -1; /* For the folder itself. */
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

ProcessUsage process_usage(void)
{
    struct timespec cpu;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    return (ProcessUsage){
        .cpu_time = SECONDS(cpu.tv_sec) + cpu.tv_nsec / 1000,
        .resident_bytes = resident_bytes(),
        .open_files = open_files(),
        .max_files = (int64_t)files.rlim_cur,
    };
}
