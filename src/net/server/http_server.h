/* http_server.h: serves HTTP/1.1, plain or in TLS, with a limit on every size and every wait.
 * Ownership: a request is the server's. It lives until it has been answered, even if the client
 * has gone, and the handler must not touch it after http_respond(). */
#pragma once

#include "base/error.h"
#include "base/loop.h"
#include "base/strmap.h"
#include "net/tls_identity.h"

typedef struct HttpServer HttpServer;

typedef struct {
    Arena *arena;
    Loop *loop; /* Where the handler is called. */
    Str method;
    Str target; /* The path and query, still percent-encoded. */
    const StrPair *headers;
    size_t header_count;
    Str body;
    bool is_secure; /* It came through TLS. */
    void *context;  /* The handler's. */
} HttpRequest;

/* Any thread, until the request is answered. Case is ignored; the zero Str means absent. */
Str http_request_header(const HttpRequest *request, const char *name);

/* Its text must outlive the request, or be in its arena. A 304's body gives only the length. */
typedef struct {
    int status;
    const char *content_type;
    Str body;
    const char *retry_after; /* Optional. */
    Str headers;             /* Any others, as whole lines. */
} HttpReply;

int http_status_of(ErrorKind kind);

void http_respond(HttpRequest *request, HttpReply reply); /* Any thread; once per request. */

typedef struct {
    size_t max_body_bytes;
    /* Empty for the operator, whose large bodies have a memory budget of their own. Those of other
     * clients are spread over many small ones by this name, so that none can use them all up.
     * The replies that a client leaves unread are limited by it too. */
    Str client;
} HttpAdmission;

/* None of these may block. */
typedef struct {
    /* Sees the head before any of the body is kept. False refuses the request with *err. */
    bool (*admit)(void *app, HttpRequest *request, HttpAdmission *admission, Error *err);
    /* Gets the whole request, and must lead to one http_respond(). */
    void (*handle)(void *app, HttpRequest *request);
    /* Words a refusal: by admit(), or by the server, of a request that is malformed, too large or
     * too slow. */
    HttpReply (*describe)(Arena *arena, const Error *err);
    /* Optional. Told of every reply, refusals included, on the loop and just before it is sent. */
    void (*answered)(const HttpRequest *request, int status);
} HttpHandler;

typedef struct {
    Str host;
    int port; /* 0: any that is free. */
    size_t threads;
    size_t max_connections;
    TlsIdentity *identity; /* NULL for plain HTTP. It is the server's, once that has opened. */
} HttpServerOptions;

/* Binds the port, so that a clash is found early: that is ERR_CONFLICT. Clients wait until
 * http_server_start(). */
MUST_USE bool http_server_open(HttpServerOptions options, HttpServer **out, Error *err);
int http_server_port(const HttpServer *server);
void http_server_start(HttpServer *server, const HttpHandler *handler, void *app);
/* Refuses new connections and gives the requests in hand until the monotonic deadline. Those that
 * the handler has are always waited for. NULL is fine. */
void http_server_close(HttpServer *server, Micros deadline);
