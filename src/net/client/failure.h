/* failure.h: says why a request got no answer, as an outcome and in plain words. Pure. */
#pragma once

#include "net/client/http_client.h"

HttpResponse http_failure(Arena *arena, HttpOutcome outcome, const char *format, ...)
    PRINTF_LIKE(3, 4);

HttpResponse http_failure_out_of_sockets(Arena *arena);
HttpResponse http_failure_to_connect(Arena *arena, int os_error);
HttpResponse http_failure_of_tls(Arena *arena, const char *problem);
HttpResponse http_failure_from_envoy(Arena *arena, Str flags);
HttpResponse http_failure_hangup(Arena *arena);
HttpResponse http_failure_bad_answer(Arena *arena, bool head_too_large);
HttpResponse http_failure_timeout(Arena *arena, const char *awaited, Micros timeout);
