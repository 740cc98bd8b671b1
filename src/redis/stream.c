#include "redis/stream.h"

#include "net/ip.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

struct Stream {
    int fd;
    BIO *bio; /* The socket, under TLS if there is any. */
    char input[KIB(16)];
};

SSL_CTX *stream_tls_context(bool verify)
{
    SSL_CTX *context = must(SSL_CTX_new(TLS_client_method()));
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    if (verify) {
        SSL_CTX_set_default_verify_paths(context);
        SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    }
    return context;
}

/* OpenSSL reports a failure through both, and clears neither. */
static void forget_errors(void)
{
    ERR_clear_error();
    errno = 0;
}

/* After a call that made no progress: waits until it is worth repeating, or says why it is not. */
static bool await_retry(Stream *stream, Deadline deadline, Error *err)
{
    if (BIO_should_retry(stream->bio))
        return deadline_await(deadline, stream->fd, BIO_should_read(stream->bio) ? POLLIN : POLLOUT,
                              err);
    const char *reason = errno ? strerror(errno) : ERR_reason_error_string(ERR_peek_error());
    ERR_clear_error();
    return fail(err, ERR_UNAVAILABLE, "%s", reason ? reason : "the connection was closed");
}

static bool is_ip_address(const char *host)
{
    return ip_parse(str_from(host), &(IpAddress){0});
}

static bool names(X509 *certificate, const char *host)
{
    if (is_ip_address(host))
        return X509_check_ip_asc(certificate, host, 0) == 1;
    return X509_check_host(certificate, host, 0, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS, NULL) == 1;
}

static bool shake_hands(Stream *stream, Deadline deadline, Error *err)
{
    for (forget_errors(); BIO_do_handshake(stream->bio) <= 0; forget_errors())
        if (!await_retry(stream, deadline, err))
            return fail_within(err, "TLS handshake");
    return true;
}

static bool start_tls(Stream *stream, SSL_CTX *context, const char *host, const char *alias,
                      Deadline deadline, Error *err)
{
    SSL *ssl = NULL;
    stream->bio = BIO_push(must(BIO_new_ssl(context, true)), stream->bio);
    BIO_get_ssl(stream->bio, &ssl);
    const char *server_name = is_ip_address(host) ? alias : host;
    if (!is_ip_address(server_name))
        SSL_set_tlsext_host_name(ssl, server_name);

    bool shaken = shake_hands(stream, deadline, err);
    if (SSL_get_verify_mode(ssl) == SSL_VERIFY_NONE)
        return shaken;
    long verdict = SSL_get_verify_result(ssl);
    if (verdict != X509_V_OK)
        return fail(err, ERR_INVALID,
                    "its certificate does not verify (%s); to trust a private authority, name its "
                    "certificate in SSL_CERT_FILE",
                    X509_verify_cert_error_string(verdict));
    if (!shaken)
        return false;
    X509 *certificate = SSL_get0_peer_certificate(ssl);
    if (!certificate || !(names(certificate, host) || names(certificate, alias)))
        return fail(err, ERR_INVALID, "its certificate is not for \"%s\"; check REDIS_HOST", alias);
    return true;
}

bool stream_open(const Endpoint *endpoint, SSL_CTX *tls, const char *alias, Deadline deadline,
                 Stream **out, Error *err)
{
    int fd;
    if (!dial(endpoint, deadline, &fd, err))
        return false;
    Stream *stream = NEW(Stream);
    stream->fd = fd;
    stream->bio = must(BIO_new_socket(fd, BIO_CLOSE));
    if (tls && !start_tls(stream, tls, endpoint->host, alias, deadline, err)) {
        stream_close(stream);
        return false;
    }
    *out = stream;
    return true;
}

void stream_close(Stream *stream)
{
    if (!stream)
        return;
    BIO_free_all(stream->bio);
    ERR_clear_error();
    free(stream);
}

int stream_fd(const Stream *stream)
{
    return stream->fd;
}

bool stream_write(Stream *stream, Str bytes, Deadline deadline, Error *err)
{
    while (bytes.len) {
        size_t count;
        forget_errors();
        if (BIO_write_ex(stream->bio, bytes.ptr, bytes.len, &count))
            bytes = str_skip(bytes, count);
        else if (!await_retry(stream, deadline, err))
            return false;
    }
    return true;
}

bool stream_read(Stream *stream, Deadline deadline, Str *bytes, Error *err)
{
    *bytes = (Str){.ptr = stream->input};
    do {
        forget_errors();
        if (BIO_read_ex(stream->bio, stream->input, sizeof stream->input, &bytes->len))
            return true;
    } while (await_retry(stream, deadline, err));
    return false;
}
