/* http_head.h: the status line and headers of a reply. */
#pragma once

#include "net/server/http_server.h"

/* `connection` is the value of that header, or NULL for none. */
Str http_reply_head(Arena *arena, const HttpReply *reply, const char *connection);
