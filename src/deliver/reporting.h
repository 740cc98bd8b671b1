/* reporting.h: the metrics, spans and audit records of a delivery's flight. Any thread. */
#pragma once

#include "deliver/outcome.h"

/* Each send has the first, and then one of the next two. */
void report_send_begun(const Delivery *delivery, Micros now);
void report_send_postponed(void);
void report_attempt(const Outcome *outcome, Micros took);

void report_settled(const Outcome *outcome); /* Once that is committed. */
