#include "http.h"

#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { FIRST_CAPACITY = 4 << 10, MAX_CAPACITY = 4 << 20 };

void http_make_room(HttpStream *stream)
{
    if (stream->consumed) {
        stream->filled -= stream->consumed;
        memmove(stream->buffer, stream->buffer + stream->consumed, stream->filled);
        stream->consumed = 0;
    }
    if (stream->filled < stream->capacity)
        return;
    if (stream->capacity == MAX_CAPACITY)
        errx(EXIT_FAILURE, "a message is longer than %d bytes", MAX_CAPACITY);
    stream->capacity = stream->capacity ? 2 * stream->capacity : FIRST_CAPACITY;
    char *grown = realloc(stream->buffer, stream->capacity);
    if (!grown)
        err(EXIT_FAILURE, "realloc");
    stream->buffer = grown;
}

bool http_receive(HttpStream *stream)
{
    http_make_room(stream);
    ssize_t received = recv(stream->fd, stream->buffer + stream->filled,
                            stream->capacity - stream->filled, MSG_DONTWAIT);
    if (received < 0)
        return errno == EAGAIN;
    stream->filled += received;
    return received > 0;
}

static bool name_ends_with(const char *name, size_t size, const char *suffix)
{
    size_t suffix_size = strlen(suffix);
    return size >= suffix_size && strncasecmp(name + size - suffix_size, suffix, suffix_size) == 0;
}

static bool name_is(const char *name, size_t size, const char *wanted)
{
    return size == strlen(wanted) && name_ends_with(name, size, wanted);
}

static void read_header(const char *line, const char *line_end, HttpMessage *message)
{
    const char *colon = memchr(line, ':', line_end - line);
    if (!colon)
        return;
    size_t name_size = colon - line;
    const char *value = colon + 1;
    while (*value == ' ')
        value++;

    if (name_is(line, name_size, "content-length"))
        message->body_size = strtoul(value, NULL, 10);
    else if (name_is(line, name_size, "transfer-encoding"))
        errx(EXIT_FAILURE, "chunked bodies are not supported");
    else if (name_ends_with(line, name_size, "-signature") && *value != '\r')
        message->has_signature = true;
}

bool http_next(HttpStream *stream, HttpMessage *message)
{
    const char *line = stream->buffer + stream->consumed;
    const char *end = stream->buffer + stream->filled;

    *message = (HttpMessage){.head = line};
    while (!message->body) {
        const char *line_end = memchr(line, '\n', end - line);
        if (!line_end)
            return false;
        if (*line == '\r')
            message->body = line_end + 1;
        else
            read_header(line, line_end, message);
        line = line_end + 1;
    }
    if (message->body_size > (size_t)(end - message->body))
        return false;
    stream->consumed = message->body + message->body_size - stream->buffer;
    return true;
}

bool http_send(HttpStream *stream, const char *bytes, size_t size)
{
    return send(stream->fd, bytes, size, MSG_NOSIGNAL) == (ssize_t)size;
}

void http_close(HttpStream *stream)
{
    close(stream->fd);
    free(stream->buffer);
    *stream = (HttpStream){.fd = -1};
}
