/* tls.h: the sink's side of HTTPS. Each host has a P-256 certificate of its own, from an authority
 * that lasts only as long as the program. Nothing here is freed but connections. */
#pragma once

#include "http.h"

#include <netinet/in.h>
#include <openssl/ssl.h>

typedef struct {
    SSL_CTX *context;
    EVP_PKEY *authority_key, *host_key;
    X509 *authority;
} TlsServer;

/* Writes the authority's certificate to the file, for the client to trust. */
TlsServer tls_server_new(const char *authority_file);
X509 *tls_certify(const TlsServer *server, struct in_addr host);

/* The socket must not block. The handshake happens within tls_receive(). */
SSL *tls_accept(const TlsServer *server, X509 *certificate, int fd);
bool tls_receive(SSL *tls, HttpStream *stream); /* False: the peer has gone. */
bool tls_send(SSL *tls, const char *bytes, size_t size);
