#include "net/server/http_head.h"

#include <stdio.h>

static const char *reason_for(int status)
{
    static const struct {
        int status;
        const char *reason;
    } reasons[] = {
        {202, "Accepted"},
        {200, "OK"},
        {201, "Created"},
        {304, "Not Modified"},
        {400, "Bad Request"},
        {401, "Unauthorized"},
        {403, "Forbidden"},
        {404, "Not Found"},
        {408, "Request Timeout"},
        {409, "Conflict"},
        {413, "Content Too Large"},
        {422, "Unprocessable Content"},
        {429, "Too Many Requests"},
        {431, "Request Header Fields Too Large"},
        {500, "Internal Server Error"},
        {501, "Not Implemented"},
        {503, "Service Unavailable"},
    };
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        if (reasons[i].status == status)
            return reasons[i].reason;
    return "";
}

static Str date_header(void)
{
    static _Thread_local char text[sizeof "Date: Mon, 02 Jan 2006 15:04:05 GMT\r\n"];
    static _Thread_local time_t written_at;
    time_t now = time(NULL);
    struct tm parts;
    if (now != written_at)
        strftime(text, sizeof text, "Date: %a, %d %b %Y %T GMT\r\n", gmtime_r(&now, &parts));
    written_at = now;
    return (Str){text, sizeof text - 1};
}

static Str optional_header(Arena *arena, Str name, const char *value)
{
    return value ? ARENA_CONCAT(arena, name, str_from(value), STR("\r\n")) : (Str){0};
}

Str http_reply_head(Arena *arena, const HttpReply *reply, const char *connection)
{
    char start[128];
    int length = snprintf(start, sizeof start, "HTTP/1.1 %d %s\r\nContent-Length: %zu\r\n",
                          reply->status, reason_for(reply->status), reply->body.len);
    return ARENA_CONCAT(arena, {start, length}, date_header(), reply->headers,
                        optional_header(arena, STR("Content-Type: "), reply->content_type),
                        optional_header(arena, STR("Retry-After: "), reply->retry_after),
                        optional_header(arena, STR("Connection: "), connection), STR("\r\n"));
}

int http_status_of(ErrorKind kind)
{
    switch (kind) {
    case ERR_BAD_REQUEST:
        return 400;
    case ERR_UNAUTHORIZED:
        return 401;
    case ERR_FORBIDDEN:
        return 403;
    case ERR_NOT_FOUND:
        return 404;
    case ERR_TIMEOUT:
        return 408;
    case ERR_CONFLICT:
        return 409;
    case ERR_TOO_LARGE:
        return 413;
    case ERR_HEAD_TOO_LARGE:
        return 431;
    case ERR_INVALID:
        return 422;
    case ERR_TOO_MANY:
        return 429;
    case ERR_UNSUPPORTED:
        return 501;
    case ERR_UNAVAILABLE:
        return 503;
    case ERR_NONE:
    case ERR_INTERNAL:
        break;
    }
    return 500;
}
