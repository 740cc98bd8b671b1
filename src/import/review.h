/* review.h: finds the destinations of an Outpost that will behave differently in Postern, or that
 * cannot be imported. It blocks, for the most part on looking their hosts up. */
#pragma once

#include "destinations/registry.h"
#include "import/outpost/source.h"

#include <stdio.h>

typedef struct {
    int64_t tenants, destinations;
    int64_t findings;
} ReviewSummary;

/* Writes a line for each finding. The registry must have been made with these settings. */
MUST_USE bool review_outpost(const OutpostSource *source, const Settings *settings,
                             const Registry *registry, FILE *report, ReviewSummary *summary,
                             Error *err);
