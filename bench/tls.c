#include "tls.h"

#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <signal.h>
#include <stdlib.h>

enum { DAY_SECONDS = 24 * 3600 };

static void require(bool ok, const char *what)
{
    if (ok)
        return;
    ERR_print_errors_fp(stderr);
    errx(EXIT_FAILURE, "cannot %s", what);
}

static X509 *new_certificate(const char *name, long serial, EVP_PKEY *key)
{
    X509 *certificate = X509_new();
    require(certificate && X509_set_version(certificate, X509_VERSION_3) &&
                ASN1_INTEGER_set(X509_get_serialNumber(certificate), serial) &&
                X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                                           (const unsigned char *)name, -1, -1, 0) &&
                X509_gmtime_adj(X509_getm_notBefore(certificate), -DAY_SECONDS) &&
                X509_gmtime_adj(X509_getm_notAfter(certificate), DAY_SECONDS) &&
                X509_set_pubkey(certificate, key),
            "make a certificate");
    return certificate;
}

static void extend_and_sign(const TlsServer *server, X509 *certificate, int nid, const char *value)
{
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, NULL, nid, value);
    require(extension && X509_add_ext(certificate, extension, -1) &&
                X509_set_issuer_name(certificate, X509_get_subject_name(server->authority)) &&
                X509_sign(certificate, server->authority_key, EVP_sha256()),
            "sign a certificate");
    X509_EXTENSION_free(extension);
}

TlsServer tls_server_new(const char *authority_file)
{
    TlsServer server = {
        .context = SSL_CTX_new(TLS_server_method()),
        .authority_key = EVP_EC_gen("P-256"),
        .host_key = EVP_EC_gen("P-256"),
    };
    require(server.context && server.authority_key && server.host_key, "set up TLS");
    SSL_CTX_set_read_ahead(server.context, true); /* One read for a record, and not two. */
    require(signal(SIGPIPE, SIG_IGN) != SIG_ERR, "ignore SIGPIPE");

    server.authority = new_certificate("bench-sink", 1, server.authority_key);
    extend_and_sign(&server, server.authority, NID_basic_constraints, "critical,CA:TRUE");
    BIO *file = BIO_new_file(authority_file, "w");
    require(file && PEM_write_bio_X509(file, server.authority), "write the authority's file");
    BIO_free(file);
    return server;
}

X509 *tls_certify(const TlsServer *server, struct in_addr host)
{
    char name[sizeof "IP:" + INET_ADDRSTRLEN];
    (void)snprintf(name, sizeof name, "IP:%s", inet_ntoa(host));
    X509 *certificate = new_certificate(inet_ntoa(host), ntohl(host.s_addr), server->host_key);
    extend_and_sign(server, certificate, NID_subject_alt_name, name);
    return certificate;
}

SSL *tls_accept(const TlsServer *server, X509 *certificate, int fd)
{
    const int on = 1; /* Or the first answer would wait behind the session tickets. */
    SSL *tls = SSL_new(server->context);
    require(tls && setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0 &&
                SSL_set_fd(tls, fd) && SSL_use_certificate(tls, certificate) &&
                SSL_use_PrivateKey(tls, server->host_key),
            "accept a TLS connection");
    SSL_set_accept_state(tls);
    return tls;
}

bool tls_receive(SSL *tls, HttpStream *stream)
{
    do {
        http_make_room(stream);
        size_t received;
        if (!SSL_read_ex(tls, stream->buffer + stream->filled, stream->capacity - stream->filled,
                         &received)) {
            bool alive = SSL_get_error(tls, 0) == SSL_ERROR_WANT_READ;
            ERR_clear_error();
            return alive;
        }
        stream->filled += received;
    } while (SSL_has_pending(tls));
    return true;
}

bool tls_send(SSL *tls, const char *bytes, size_t size)
{
    bool sent = SSL_write(tls, bytes, (int)size) > 0;
    if (!sent)
        ERR_clear_error(); /* It would be taken for the next connection's. */
    return sent;
}
