/* reporting.h: the metrics and spans of requests. */
#pragma once

#include "api/call.h"

/* On the request's loop. The first is only for a call that has been admitted. */
void report_call_begun(Call *call);
void report_call_answered(const HttpRequest *request, int status);
