/* http_client.h: every outbound HTTP request, over HTTP/1.1 or HTTP/2, on pooled connections.
 * Threads: a client is made, used and freed on one loop's thread. No call blocks. */
#pragma once

#include "base/loop.h"
#include "base/strmap.h"
#include "net/address_guard.h"
#include "net/proxy.h"

typedef struct HttpClient HttpClient;

typedef enum {
    HTTP_ANSWERED, /* There is a status, whatever it is. */
    HTTP_DNS_ERROR,
    HTTP_CONNECTION_REFUSED,
    HTTP_CONNECTION_RESET,
    HTTP_NETWORK_UNREACHABLE,
    HTTP_TIMEOUT,
    HTTP_TLS_ERROR,
    HTTP_PROTOCOL_ERROR,
    HTTP_NETWORK_ERROR,
    HTTP_ADDRESS_NOT_ALLOWED,
    /* The fault is on our side, and nothing was sent: the proxy is down or refuses our password,
     * or this process has run out of sockets. */
    HTTP_LOCAL_FAULT,
} HttpOutcome;

/* As attempts record it, such as "dns_error". */
Str http_outcome_code(HttpOutcome outcome);

typedef struct {
    HttpOutcome outcome;
    Str cause; /* Unless answered: what went wrong, in plain words, with no secret in it. */
    int status;
    Str body;               /* Any bytes. What arrived, if the transfer broke after the status. */
    bool body_too_large;    /* Then the body is empty. */
    Str location;           /* Of a redirect: the header as sent, */
    Str redirect_url;       /* and made absolute. */
    Micros retry_after;     /* 0 unless the answer asked for a wait. */
    const StrPair *headers; /* Only if the call keeps them: as they came, in any bytes. */
    size_t header_count;
    bool on_kept_connection; /* One that was not made for this call. */
} HttpResponse;

/* The caller keeps it, and all that it points to, alive until op resumes. */
typedef struct {
    Op op;        /* Resumed on the client's loop. Its home is ignored. */
    Arena *arena; /* For the response, and the client's own needs. */
    const char *method;
    Str url;
    /* Names are distinct. An empty value is sent as such. Those that are the client's own business
     * (Host, User-Agent, the framing of the body, the handling of the connection) are left out. */
    const StrPair *headers;
    size_t header_count;
    Str body;
    Str owner; /* Calls share a connection only if they have the same one. */
    Micros timeout;
    size_t max_response_bytes; /* Of the decoded body. 0 is a cap like any other. */
    bool keeps_headers;
    /* HTTP/2 is spoken without asking, even without TLS, and trailers are kept with the headers.
     * Such calls must not share a host and an owner with any of the other kind. */
    bool is_grpc;
    HttpResponse response;
} HttpCall;

typedef struct {
    const AddressGuard *guard;
    const ProxyRules *proxies;
    Str user_agent;
    size_t max_connections; /* Idle ones are closed to keep to it. The caller bounds its calls. */
    Str known_certificate;  /* Optional: the SHA-256 of one to trust, whatever its names. */
} HttpClientOptions;

/* Paths of PEM files. Each may be NULL. */
typedef struct {
    const char *authorities;       /* Trusted in place of the system's. */
    const char *certificate, *key; /* Shown to a server that asks. */
} TlsFiles;

/* Once, before and after any thread uses HTTP or URLs. */
void http_client_global_init(void);
void http_client_global_cleanup(void);

HttpClient *http_client_new(Loop *loop, HttpClientOptions options);
/* Calls still in progress are dropped: they never resume, and are the caller's to free.
 * Not from inside the Op of one of its calls. NULL is fine. */
void http_client_free(HttpClient *client);
/* For all of its calls. Before the first. */
MUST_USE bool http_client_use_certificates(HttpClient *client, TlsFiles files, Error *err);
/* Redirects are not followed. */
void http_client_send(HttpClient *client, HttpCall *call);
