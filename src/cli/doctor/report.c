#include "cli/doctor/checks.h"

#include <stdio.h>

void report(Checkup *checkup, Finding finding, const char *subject, const char *format, ...)
{
    static const char *const labels[] = {[FINE] = "ok", [DOUBTFUL] = "warn", [BROKEN] = "FAIL"};
    va_list args;
    va_start(args, format);
    Str text = arena_vprintf(&checkup->arena, format, args);
    va_end(args);

    printf("%-5s %-14s ", labels[finding], subject);
    for (size_t i = 0; i < text.len; i++) /* Some is a peer's, and must not drive the terminal. */
        putchar((unsigned char)text.ptr[i] < ' ' ? ' ' : text.ptr[i]);
    putchar('\n');
    fflush(stdout);
    checkup->failures += finding == BROKEN;
}

void report_error(Checkup *checkup, const char *subject, const Error *err)
{
    report(checkup, BROKEN, subject, "%s", err->message);
    for (Str details = str_from(err->details); details.len;) {
        Str line = str_cut(&details, '\n');
        report(checkup, BROKEN, subject, "%.*s", STR_ARG(line));
    }
}
