#include "cli/doctor/checks.h"

#include "base/terminal.h"

#include <stdio.h>

void report(Checkup *checkup, Finding finding, const char *subject, const char *format, ...)
{
    static const char *const labels[] = {[FINE] = "ok", [DOUBTFUL] = "warn", [BROKEN] = "FAIL"};
    va_list args;
    va_start(args, format);
    Str text = arena_vprintf(&checkup->arena, format, args);
    va_end(args);

    printf("%-5s %-14s ", labels[finding], subject);
    terminal_print(stdout, text); /* Some is a peer's. */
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
