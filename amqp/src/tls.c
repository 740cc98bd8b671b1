#include "tls.h"

#include "net/tls_trust.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <pthread.h>

#define RECORD_SIZE SSL3_RT_MAX_PLAIN_LENGTH

static SSL_CTX *system_context;

static SSL_CTX *verifying_context(void)
{
    SSL_CTX *context = must(SSL_CTX_new(TLS_client_method()));
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    /* An intermediate may be trusted without its root. */
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    return context;
}

static void create_system_context(void)
{
    system_context = verifying_context();
}

static SSL_CTX *the_system_context(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_system_context);
    return system_context;
}

/* Empties OpenSSL's queue of errors, which others on this thread would take for their own. */
static const char *take_reason(void)
{
    unsigned long code = ERR_get_error();
    ERR_clear_error();
    const char *reason =
        ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    return reason ? reason : "no reason given";
}

bool tls_context_new(const char *ca_file, SSL_CTX **context, Failure *failure)
{
    if (!ca_file) {
        *context = the_system_context();
        SSL_CTX_up_ref(*context);
        return true;
    }
    *context = verifying_context();
    return SSL_CTX_load_verify_file(*context, ca_file) ||
           fail(failure, POSTERN_AMQP_INVALID, "cannot read certificates from %s: %s", ca_file,
                take_reason());
}

SSL *tls_new(SSL_CTX *context, const char *host)
{
    SSL *tls = must(SSL_new(context));
    /* Asked for each connection, in case there was no descriptor to read it with before. */
    if (context == the_system_context())
        SSL_set1_verify_cert_store(tls, tls_trust_store());
    SSL_set_bio(tls, must(BIO_new(BIO_s_mem())), must(BIO_new(BIO_s_mem())));
    SSL_set_hostflags(tls, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    X509_VERIFY_PARAM *expected = SSL_get0_param(tls);
    if (!X509_VERIFY_PARAM_set1_ip_asc(expected, host) &&
        !(X509_VERIFY_PARAM_set1_host(expected, host, 0) && SSL_set_tlsext_host_name(tls, host)))
        panic("out of memory");
    SSL_set_connect_state(tls);
    return tls;
}

/* Whether a call that returned this has merely run out of input. */
static bool can_continue(SSL *tls, int result, Failure *failure)
{
    int error = SSL_get_error(tls, result);
    if (error == SSL_ERROR_NONE || error == SSL_ERROR_WANT_READ)
        return true;
    if (error == SSL_ERROR_ZERO_RETURN)
        return fail(failure, POSTERN_AMQP_DISCONNECTED, "the broker closed the connection");

    const char *reason = take_reason();
    long verdict = SSL_get_verify_result(tls);
    if (verdict != X509_V_OK)
        return fail(failure, POSTERN_AMQP_TLS, "the broker's certificate is not trusted: %s",
                    X509_verify_cert_error_string(verdict));
    return fail(failure, POSTERN_AMQP_TLS, "TLS failed: %s", reason);
}

bool tls_decrypt(SSL *tls, Str received, struct evbuffer *plain, Failure *failure)
{
    ERR_clear_error();
    BIO_write(SSL_get_rbio(tls), received.ptr, (int)received.len);
    char record[RECORD_SIZE];
    int size;
    while ((size = SSL_read(tls, record, sizeof record)) > 0)
        evbuffer_add(plain, record, size);
    return can_continue(tls, size, failure);
}

static void collect_records(SSL *tls, struct evbuffer *wire)
{
    char *records;
    long size = BIO_get_mem_data(SSL_get_wbio(tls), &records);
    if (size > 0)
        evbuffer_add(wire, records, size);
    BIO_reset(SSL_get_wbio(tls));
}

bool tls_encrypt(SSL *tls, struct evbuffer *plain, struct evbuffer *wire, Failure *failure)
{
    ERR_clear_error();
    int result = SSL_do_handshake(tls);
    collect_records(tls, wire);
    while (result > 0 && evbuffer_get_length(plain)) {
        int size = (int)MIN(evbuffer_get_length(plain), RECORD_SIZE);
        result = SSL_write(tls, evbuffer_pullup(plain, size), size);
        evbuffer_drain(plain, MAX(result, 0));
        collect_records(tls, wire);
    }
    return can_continue(tls, result, failure);
}
