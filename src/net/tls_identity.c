#include "net/tls_identity.h"

#include "base/log.h"

#include <openssl/err.h>
#include <sys/stat.h>

/* The change time moves with every write, chmod and rename, and cannot be set back. */
typedef struct {
    ino_t inode;
    off_t size;
    struct timespec changed;
} Stamp;

struct TlsIdentity {
    IdentityFiles files;
    Stamp stamps[2]; /* Of those files, just before they were last read. */
    SSL_CTX *context;
};

static bool fail_as_openssl(Error *err, const char *what, const char *path)
{
    unsigned long code = ERR_peek_error();
    const char *reason = ERR_SYSTEM_ERROR(code)              ? strerror(ERR_GET_REASON(code))
                         : ERR_GET_LIB(code) == ERR_LIB_X509 ? "it belongs to another certificate"
                         : ERR_GET_LIB(code) == ERR_LIB_SSL  ? ERR_reason_error_string(code)
                                                             : "it must be PEM, with no passphrase";
    ERR_clear_error();
    return fail(err, ERR_SYSTEM_ERROR(code) ? ERR_UNAVAILABLE : ERR_INVALID,
                "cannot use the %s in %s: %s", what, path, reason);
}

static bool read_files(SSL_CTX *context, IdentityFiles files, Error *err)
{
    SSL_CTX_set_default_passwd_cb_userdata(context, ""); /* Or it would ask at the terminal. */
    if (SSL_CTX_use_certificate_chain_file(context, files.certificate) != 1)
        return fail_as_openssl(err, "certificate", files.certificate);
    const X509 *certificate = SSL_CTX_get0_certificate(context);
    /* Loading compares the two only when they are of one algorithm. */
    if (SSL_CTX_use_PrivateKey_file(context, files.key, SSL_FILETYPE_PEM) != 1 ||
        X509_check_private_key(certificate, SSL_CTX_get0_privatekey(context)) != 1)
        return fail_as_openssl(err, "private key", files.key);
    return true;
}

static bool load(TlsIdentity *identity, Error *err)
{
    SSL_CTX *context = must(SSL_CTX_new(TLS_server_method()));
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20"); /* For TLS 1.2. */
    /* HTTP marks the end of each request itself, so a missing farewell hides nothing. */
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    SSL_CTX_clear_mode(context, SSL_MODE_AUTO_RETRY); /* One client must not keep a loop busy. */
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF); /* Tickets take no memory here. */
    ERR_clear_error();
    if (!read_files(context, identity->files, err)) {
        SSL_CTX_free(context);
        return false;
    }
    SSL_CTX_free(identity->context);
    identity->context = context;
    return true;
}

static Stamp stamp_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? (Stamp){status.st_ino, status.st_size, status.st_ctim}
                                    : (Stamp){0};
}

/* Returns whether either has changed. */
static bool restamp(TlsIdentity *identity)
{
    Stamp stamps[] = {stamp_of(identity->files.certificate), stamp_of(identity->files.key)};
    bool has_changed = memcmp(stamps, identity->stamps, sizeof stamps) != 0;
    memcpy(identity->stamps, stamps, sizeof stamps);
    return has_changed;
}

bool tls_identity_open(IdentityFiles files, TlsIdentity **out, Error *err)
{
    TlsIdentity *identity = NEW(TlsIdentity);
    identity->files = (IdentityFiles){files.certificate, files.key ? files.key : files.certificate};
    restamp(identity);
    if (!load(identity, err)) {
        free(identity);
        return false;
    }
    *out = identity;
    return true;
}

void tls_identity_free(TlsIdentity *identity)
{
    if (identity)
        SSL_CTX_free(identity->context);
    free(identity);
}

/* Looking costs a hundredth of the handshake that follows, and nothing while the server is idle. */
static void follow_renewal(TlsIdentity *identity)
{
    static LogThrottle failure_log;
    Error err = {0};
    if (!restamp(identity))
        return;
    if (load(identity, &err)) {
        log_info("the TLS certificate was renewed", LOG_TEXT("file", identity->files.certificate));
        return;
    }
    if (err.kind == ERR_UNAVAILABLE) /* Such as no free descriptor, which passes with no change. */
        identity->stamps[0] = (Stamp){.size = -1};
    if (log_throttle_allows(&failure_log, 1))
        log_warn("keeping the earlier TLS certificate", LOG_TEXT("error", err.message));
}

SSL *tls_identity_accept(TlsIdentity *identity, int socket)
{
    follow_renewal(identity);
    SSL *tls = must(SSL_new(identity->context));
    if (!SSL_set_fd(tls, socket))
        panic("out of memory");
    SSL_set_accept_state(tls);
    return tls;
}

static Micros time_of(const ASN1_TIME *time)
{
    struct tm parts = {0};
    ASN1_TIME_to_tm(time, &parts);
    return SECONDS(timegm(&parts));
}

static Str fingerprint_of(const X509 *certificate, unsigned char digest[SHA256_DIGEST_LENGTH])
{
    unsigned length = 0;
    X509_digest(certificate, EVP_sha256(), digest, &length);
    return (Str){(const char *)digest, length};
}

bool certificate_read(Arena *arena, const char *path, Certificate *out, Error *err)
{
    ERR_clear_error();
    BIO *file = BIO_new_file(path, "r");
    X509 *certificate = file ? PEM_read_bio_X509(file, NULL, NULL, "") : NULL;
    BIO_free(file);
    if (!certificate)
        return fail_as_openssl(err, "certificate", path);
    *out = (Certificate){fingerprint_of(certificate, arena_alloc(arena, SHA256_DIGEST_LENGTH)),
                         time_of(X509_get0_notBefore(certificate)),
                         time_of(X509_get0_notAfter(certificate))};
    X509_free(certificate);
    return true;
}

bool certificate_has_fingerprint(const X509 *certificate, Str fingerprint)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    return str_eq(fingerprint_of(certificate, digest), fingerprint);
}
