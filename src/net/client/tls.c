#include "net/client/tls.h"

#include "base/map.h"
#include "net/ip.h"
#include "net/tls_identity.h"
#include "net/tls_trust.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

#define MAX_TICKETS 1024
#define MAX_TICKET_BYTES KIB(8)

/* ALPN's names, each after its length. */
#define HTTP1_ONLY STR("\x08http/1.1")
#define HTTP2_FIRST STR("\x02h2\x08http/1.1")

struct TlsContext {
    SSL_CTX *settings;
    Str known_fingerprint;
    Map tickets;
    List by_age; /* Of Ticket, oldest first. */
};

/* A peer's latest session. It is kept encoded, which leaves out the chain and shows its size. */
typedef struct {
    MapNode node;
    Link link;
    Str session;
    char bytes[]; /* The peer's authority, which is the key, and then the session. */
} Ticket;

static void forget_ticket(TlsContext *context, Ticket *ticket)
{
    map_remove(&context->tickets, &ticket->node);
    list_remove(&context->by_age, &ticket->link);
    free(ticket);
}

static int on_new_session(SSL *tls, SSL_SESSION *session)
{
    TlsContext *context = SSL_CTX_get_app_data(SSL_get_SSL_CTX(tls));
    Str key = ((const Url *)SSL_get_app_data(tls))->authority;
    int size = i2d_SSL_SESSION(session, NULL);
    if (size <= 0 || (size_t)size > MAX_TICKET_BYTES)
        return 0;

    Ticket *replaced = MAP_FIND(&context->tickets, key, Ticket, node);
    if (!replaced && context->by_age.count == MAX_TICKETS)
        replaced = LIST_ITEM(context->by_age.first, Ticket, link);
    if (replaced)
        forget_ticket(context, replaced);

    Ticket *ticket = must(malloc(sizeof *ticket + key.len + size));
    unsigned char *encoded = mempcpy(ticket->bytes, key.ptr, key.len);
    ticket->session = (Str){(const char *)encoded, size};
    i2d_SSL_SESSION(session, &encoded);
    map_insert(&context->tickets, &ticket->node, (Str){ticket->bytes, key.len});
    list_push(&context->by_age, &ticket->link);
    return 0; /* No reference to the session was kept. */
}

static void offer_ticket(TlsContext *context, SSL *tls, const Url *peer)
{
    Ticket *ticket = MAP_FIND(&context->tickets, peer->authority, Ticket, node);
    if (!ticket)
        return;
    const unsigned char *encoded = (const unsigned char *)ticket->session.ptr;
    SSL_SESSION *session = d2i_SSL_SESSION(NULL, &encoded, (long)ticket->session.len);
    SSL_set_session(tls, session);
    SSL_SESSION_free(session);
}

TlsContext *tls_context_new(void)
{
    TlsContext *context = NEW(TlsContext);
    SSL_CTX *settings = must(SSL_CTX_new(TLS_client_method()));
    context->settings = settings;
    SSL_CTX_set_app_data(settings, context);
    SSL_CTX_set_min_proto_version(settings, TLS1_2_VERSION);
    SSL_CTX_set_options(settings, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_verify(settings, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set1_cert_store(settings, tls_trust_store());
    SSL_CTX_set_mode(settings, SSL_MODE_RELEASE_BUFFERS); /* An idle connection needs none. */
    SSL_CTX_set_read_ahead(settings, 1); /* Otherwise each record takes two system calls. */
    SSL_CTX_set_session_cache_mode(settings, SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL |
                                                 SSL_SESS_CACHE_NO_AUTO_CLEAR);
    SSL_CTX_sess_set_new_cb(settings, on_new_session);
    return context;
}

static bool fail_to_load(Error *err, const char *path, const char *wanted)
{
    ERR_clear_error();
    return fail(err, ERR_INVALID, "cannot read %s from %s", wanted, path);
}

bool tls_context_load(TlsContext *context, const TlsFiles *files, Error *err)
{
    SSL_CTX *settings = context->settings;
    if (files->authorities) {
        SSL_CTX_set_cert_store(settings, must(X509_STORE_new()));
        X509_STORE_set_flags(SSL_CTX_get_cert_store(settings), X509_V_FLAG_PARTIAL_CHAIN);
        if (!SSL_CTX_load_verify_file(settings, files->authorities))
            return fail_to_load(err, files->authorities, "PEM certificates");
    }
    if (!files->certificate != !files->key)
        return fail(err, ERR_INVALID, "a client certificate and its key must be given together");
    if (!files->certificate)
        return true;
    SSL_CTX_set_default_passwd_cb_userdata(settings, ""); /* Or it would ask the terminal. */
    if (!SSL_CTX_use_certificate_chain_file(settings, files->certificate))
        return fail_to_load(err, files->certificate, "a PEM certificate");
    return (SSL_CTX_use_PrivateKey_file(settings, files->key, SSL_FILETYPE_PEM) &&
            SSL_CTX_check_private_key(settings)) ||
           fail_to_load(err, files->key, "the certificate's key, as PEM with no passphrase,");
}

static int verify_unless_known(X509_STORE_CTX *chain, void *arg)
{
    const TlsContext *context = arg;
    return certificate_has_fingerprint(X509_STORE_CTX_get0_cert(chain),
                                       context->known_fingerprint) ||
           X509_verify_cert(chain) > 0;
}

void tls_context_know(TlsContext *context, Str fingerprint)
{
    context->known_fingerprint = fingerprint;
    SSL_CTX_set_cert_verify_callback(context->settings, verify_unless_known, context);
}

static void free_ticket(MapNode *node)
{
    free(CONTAINER_OF(node, Ticket, node));
}

void tls_context_free(TlsContext *context)
{
    map_free(&context->tickets, free_ticket);
    SSL_CTX_free(context->settings);
    free(context);
}

static bool expect_address(SSL *tls, IpAddress ip)
{
    return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), ip_format(ip).text);
}

static bool expect_name(SSL *tls, Str host)
{
    if (host.len > 1 && str_ends_with(host, STR(".")))
        host.len--; /* Neither certificates nor SNI spell out the root. */
    char *name = must(strndup(host.ptr, host.len));
    SSL_set_tlsext_host_name(tls, name);
    free(name);
    SSL_set_hostflags(tls, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    return X509_VERIFY_PARAM_set1_host(SSL_get0_param(tls), host.ptr, host.len);
}

SSL *tls_new(TlsContext *context, const Url *peer, bool offer_http2)
{
    SSL *tls = must(SSL_new(context->settings));
    SSL_set_connect_state(tls);
    SSL_set_app_data(tls, (void *)peer);
    IpAddress ip;
    if (!(ip_parse(peer->host, &ip) ? expect_address(tls, ip) : expect_name(tls, peer->host)))
        panic("out of memory");
    Str protocols = offer_http2 ? HTTP2_FIRST : HTTP1_ONLY;
    SSL_set_alpn_protos(tls, (const unsigned char *)protocols.ptr, (unsigned)protocols.len);
    offer_ticket(context, tls, peer);
    return tls;
}

bool tls_chose_http2(const SSL *tls)
{
    const unsigned char *protocol;
    unsigned length;
    SSL_get0_alpn_selected(tls, &protocol, &length);
    return str_eq((Str){(const char *)protocol, length}, STR("h2"));
}
