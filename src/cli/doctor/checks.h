/* checks.h: what `postern doctor` looks at. Each check blocks, and reports on whatever of its kind
 * has been set up. */
#pragma once

#include "cli/wiring.h"

typedef struct {
    Arena arena;
    Settings settings;
    WaysOut ways_out;
    size_t failures;
} Checkup;

typedef enum { FINE, DOUBTFUL, BROKEN } Finding;

/* Each prints one finding. Unless all is fine, its words say what to do. */
void report(Checkup *checkup, Finding finding, const char *subject, const char *format, ...)
    PRINTF_LIKE(4, 5);
void report_error(Checkup *checkup, const char *subject, const Error *err);

void check_store(Checkup *checkup);
void check_redis(Checkup *checkup);

void check_publish_queue(Checkup *checkup);
void check_operator_sink(Checkup *checkup);
void check_proxies(Checkup *checkup);
void check_collector(Checkup *checkup);

void check_certificate(Checkup *checkup);
void check_ports(Checkup *checkup);
void check_file_limit(Checkup *checkup);
