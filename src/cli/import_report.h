/* import_report.h: what `postern import` prints on standard output. */
#pragma once

#include "import/from_outpost.h"
#include "import/review.h"

typedef enum { IMPORT_DRY_RUN, IMPORT_HOLDING, IMPORT_FINAL } ImportMode;

/* The review's own lines go between these two. */
void report_import(const OutpostSource *source, ImportMode mode, const ImportSummary *summary);
void report_review(ImportMode mode, const ReviewSummary *review);

void report_move(Str data_dir, bool is_trial, bool has_all_secrets);
