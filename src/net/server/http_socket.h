/* http_socket.h: the bytes of one client's connection, plain or through TLS. No call blocks.
 * Threads: one at a time. */
#pragma once

#include "base/core.h"

#include <openssl/types.h>
#include <sys/uio.h>

#define SOCKET_ENDED (-1)
#define TLS_RECORD_BYTES KIB(16)

typedef struct {
    int fd;
    SSL *tls; /* Or NULL. */
} HttpSocket;

/* Returns how many bytes it read, which is 0 if it must wait, or SOCKET_ENDED. With room for a
 * whole record, TLS holds nothing back, so polling the descriptor is enough. */
ssize_t http_socket_read(HttpSocket socket, char *buffer, size_t size);
/* Sends what it can, and advances the parts past that. What is left of them must be the next thing
 * written. False if the connection has ended. */
bool http_socket_write(HttpSocket socket, struct iovec parts[2]);

void http_socket_end_writing(HttpSocket *socket); /* What is read from then on is not decrypted. */
void http_socket_close(HttpSocket socket);
