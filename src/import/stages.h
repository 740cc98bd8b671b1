/* stages.h: the stages of one run of from_outpost.h, and what they share. */
#pragma once

#include "import/census.h"
#include "import/from_outpost.h"
#include "import/outpost/log.h"

/* The subjects of the notes that a run leaves for the next. */
#define NOTES_ON_IMPORT STR("outpost")
#define NOTES_ON_TENANTS STR("outpost tenants")
#define NOTES_ON_EVENTS STR("outpost events")
#define NOTES_ON_ATTEMPTS STR("outpost attempts")

typedef struct {
    ImportOptions options;
    ImportSummary *summary;
    Bulk *bulk;
    OutpostLog *log; /* NULL if the source has none. */
    Census census;
} Run;

/* The census must be loaded, and is out of date afterwards. */
MUST_USE bool import_tenants(Run *run, Error *err);

MUST_USE bool import_history(Run *run, const Survey *survey, Error *err);
/* Leaves in the page only the records that it has stored, or found stored. */
MUST_USE bool import_page(Run *run, LogPage *page, Error *err);

MUST_USE bool import_retries(Run *run, RetryQueue *queue, Error *err);
