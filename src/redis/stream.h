/* stream.h: bytes to and from a server, in the clear or over TLS, each call within a deadline.
 * Threads: one at a time, which must ignore or block SIGPIPE. */
#pragma once

#include "redis/dial.h"

#include <openssl/types.h>

typedef struct Stream Stream;

/* To verify is to trust OpenSSL's default authorities, which SSL_CERT_FILE and SSL_CERT_DIR set. */
SSL_CTX *stream_tls_context(bool verify);

/* tls is NULL for none. The certificate must name the endpoint's host or the alias; one that does
 * not verify fails with ERR_INVALID. */
MUST_USE bool stream_open(const Endpoint *endpoint, SSL_CTX *tls, const char *alias,
                          Deadline deadline, Stream **out, Error *err);
void stream_close(Stream *stream); /* NULL is fine. */
int stream_fd(const Stream *stream);

MUST_USE bool stream_write(Stream *stream, Str bytes, Deadline deadline, Error *err);
/* Reads at least one byte, which lasts until the next call. ERR_TIMEOUT leaves it usable. */
MUST_USE bool stream_read(Stream *stream, Deadline deadline, Str *bytes, Error *err);
