/* tls.h: the terms on which the client speaks TLS, and a bounded memory of sessions to resume.
 * Threads: one loop's thread only. */
#pragma once

#include "net/client/http_client.h"

#include <openssl/ssl.h>

typedef struct TlsContext TlsContext;

TlsContext *tls_context_new(void);
MUST_USE bool tls_context_load(TlsContext *context, const TlsFiles *files, Error *err);
void tls_context_free(TlsContext *context); /* After every SSL that it made. */
/* Also trusts the certificate with this SHA-256, whatever its names. The text is borrowed. */
void tls_context_know(TlsContext *context, Str fingerprint);

/* Its handshake fails unless a trusted chain names the peer's host. The peer must outlive it. */
SSL *tls_new(TlsContext *context, const Url *peer, bool offer_http2);
bool tls_chose_http2(const SSL *tls);
