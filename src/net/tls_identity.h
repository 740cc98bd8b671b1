/* tls_identity.h: a server's certificate and key, which follow their files as those are renewed.
 * Threads: one at a time, which reads the files. The sessions that it makes may go to any. */
#pragma once

#include "base/clock.h"
#include "base/error.h"

#include <openssl/ssl.h>

typedef struct TlsIdentity TlsIdentity;

/* PEM. The text is borrowed. */
typedef struct {
    const char *certificate; /* The server's own, then any intermediates. */
    const char *key;         /* NULL if it is in that file too. */
} IdentityFiles;

MUST_USE bool tls_identity_open(IdentityFiles files, TlsIdentity **out, Error *err);
void tls_identity_free(TlsIdentity *identity); /* Its sessions may outlive it. NULL is fine. */

/* A session for a client that has just connected, under the last pair of files that was usable. */
SSL *tls_identity_accept(TlsIdentity *identity, int socket);

typedef struct {
    Str fingerprint; /* Its SHA-256. */
    Micros valid_from, valid_until;
} Certificate;

/* The first in the file. */
MUST_USE bool certificate_read(Arena *arena, const char *path, Certificate *out, Error *err);
bool certificate_has_fingerprint(const X509 *certificate, Str fingerprint);
