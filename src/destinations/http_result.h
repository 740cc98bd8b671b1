/* http_result.h: what the end of an HTTP call means for a delivery. */
#pragma once

#include "destinations/sender.h"

/* Only 2xx delivers. The result's text is in the call's arena. */
SendResult http_result(const HttpCall *call);
void http_count_connection(const HttpCall *call, Str destination_type);
