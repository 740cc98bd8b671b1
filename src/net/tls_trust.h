/* tls_trust.h: the certificate authorities that outbound connections trust: the system's, or those
 * in SSL_CERT_FILE and SSL_CERT_DIR. They are parsed once, and all threads share them. */
#pragma once

#include <openssl/x509_vfy.h>

/* Borrowed, and always the same. Each call tries to read the file, until one has. */
X509_STORE *tls_trust_store(void);
void tls_trust_unload(void); /* When no connection is left, and none will be made. */
