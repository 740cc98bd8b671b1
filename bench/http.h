/* http.h: just enough HTTP/1.1 to cut a socket's bytes into requests or responses.
 * Both ends of the socket belong to the benchmark, so anything unexpected ends the program. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Set fd and zero the rest. The socket blocks on sending, and never on receiving. */
typedef struct {
    int fd;
    char *buffer;
    size_t capacity;
    size_t filled;
    size_t consumed;
} HttpStream;

/* Points into the stream's buffer, until the next http_receive(). */
typedef struct {
    const char *head;
    const char *body;
    size_t body_size;
    bool has_signature; /* A header whose name ends in "-signature" has a value. */
} HttpMessage;

void http_make_room(HttpStream *stream);                  /* For at least one more byte. */
bool http_receive(HttpStream *stream);                    /* False: the peer has gone. */
bool http_next(HttpStream *stream, HttpMessage *message); /* False: no whole message yet. */
bool http_send(HttpStream *stream, const char *bytes, size_t size);
void http_close(HttpStream *stream); /* Leaves fd at -1. */
