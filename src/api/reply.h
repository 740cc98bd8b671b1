/* reply.h: the API's replies, which are JSON even when they report a failure. */
#pragma once

#include "net/server/http_server.h"

HttpReply reply_json(int status, Str json);
/* {"status","message","data"}, where `data` is JSON, or empty to leave it out. */
HttpReply reply_problem(Arena *arena, int status, const char *message, Str data);
/* A fault of the server's own is logged, and the client is told none of the particulars. */
HttpReply reply_error(Arena *arena, const Error *err);
