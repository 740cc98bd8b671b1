#include "net/client/http_client.h"

#include "net/client/connections.h"
#include "net/client/failure.h"
#include "net/client/screening.h"
#include "net/tls_trust.h"

#include <curl/curl.h>
#include <locale.h>

struct HttpClient {
    Arena arena;
    Dialer dialer;
    Origins origins;
    Connections *connections;
    List pending;
};

/* A call that has yet to resume. Behind a proxy it first waits for its host to be screened. */
typedef struct {
    Link link;
    HttpClient *client;
    ResolverQuery screening;
    Exchange exchange;
} Pending;

void http_client_global_init(void)
{
    /* libcurl, which parses URLs, reads international host names in the locale's encoding. */
    setlocale(LC_CTYPE, "C.UTF-8");
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        panic("cannot start libcurl");
}

void http_client_global_cleanup(void)
{
    tls_trust_unload();
    curl_global_cleanup();
}

static void forget(Pending *pending)
{
    timer_stop(&pending->exchange.timer);
    resolver_cancel(&pending->screening);
    answer_free(&pending->exchange.answer);
    list_remove(&pending->client->pending, &pending->link);
}

static void resume_caller(Pending *pending)
{
    Op *op = &pending->exchange.call->op;
    Origin *origin = pending->exchange.origin;
    forget(pending);
    op->resume(op); /* Which may free the arena, and `pending` with it. */
    origin_release(origin);
}

static void on_timer(Timer *timer)
{
    Pending *pending = CONTAINER_OF(timer, Pending, exchange.timer);
    Exchange *exchange = &pending->exchange;
    if (exchange->finished)
        resume_caller(pending);
    else if (resolver_cancel(&pending->screening))
        exchange_finish(exchange, screening_explain_timeout(exchange->call->arena));
    else
        connections_time_out(exchange);
}

/* The loop polls its sockets first, so a caller that keeps trying cannot starve them. */
static void fail_early(Exchange *exchange, HttpResponse response)
{
    exchange->call->response = response;
    exchange->finished = true;
    timer_start(&exchange->timer, 0);
}

static void on_screened(ResolverQuery *query, const Resolution *resolution)
{
    Pending *pending = CONTAINER_OF(query, Pending, screening);
    Exchange *exchange = &pending->exchange;
    HttpResponse failure;
    if (screening_passes(resolution, exchange->call->arena, &failure))
        connections_send(pending->client->connections, exchange);
    else
        fail_early(exchange, failure);
}

/* Returns why the call cannot be sent, or NULL. */
static const char *prepare(HttpClient *client, Exchange *exchange)
{
    HttpCall *call = exchange->call;
    UrlParts url = url_split(call->url);
    const char *flaw = request_flaw(call, &url);
    if (flaw)
        return flaw;
    exchange->origin = origins_hold(&client->origins, call->arena, &url, call->owner);
    if (!exchange->origin)
        return "the URL is not valid";
    exchange->origin->needs_http2 = call->is_grpc;
    exchange->request =
        request_for_call(call, &url, &exchange->origin->route, client->dialer.user_agent);
    exchange->answer = (Answer){.arena = call->arena,
                                .max_body_bytes = call->max_response_bytes,
                                .keeps_headers = call->keeps_headers,
                                .keeps_trailers = call->is_grpc};
    return NULL;
}

void http_client_send(HttpClient *client, HttpCall *call)
{
    const Dialer *dialer = &client->dialer;
    Pending *pending = ARENA_NEW(call->arena, Pending);
    pending->client = client;
    pending->screening.answer = on_screened;
    list_push(&client->pending, &pending->link);
    Exchange *exchange = &pending->exchange;
    exchange->call = call;
    timer_init(&exchange->timer, dialer->loop, on_timer);
    timer_start(&exchange->timer, call->timeout);

    const char *flaw = prepare(client, exchange);
    if (flaw)
        fail_early(exchange, http_failure(call->arena, HTTP_NETWORK_ERROR, "%s", flaw));
    else if (screening_is_needed(dialer, &exchange->origin->route))
        resolver_ask(dialer->resolver, exchange->origin->route.target.host, &pending->screening);
    else
        connections_send(client->connections, exchange);
}

HttpClient *http_client_new(Loop *loop, HttpClientOptions options)
{
    HttpClient *client = NEW(HttpClient);
    client->dialer =
        dialer_new(loop, options.guard, arena_copy(&client->arena, options.user_agent));
    if (options.known_certificate.len)
        tls_context_know(client->dialer.tls, arena_copy(&client->arena, options.known_certificate));
    client->origins.proxies = options.proxies;
    client->connections = connections_new(&client->dialer, options.max_connections);
    return client;
}

bool http_client_use_certificates(HttpClient *client, TlsFiles files, Error *err)
{
    return tls_context_load(client->dialer.tls, &files, err);
}

void http_client_free(HttpClient *client)
{
    if (!client)
        return;
    connections_free(client->connections);
    for (Pending *pending; (pending = LIST_ITEM(client->pending.first, Pending, link));) {
        forget(pending);
        origin_release(pending->exchange.origin);
    }
    origins_free(&client->origins);
    dialer_free(&client->dialer);
    arena_release(&client->arena);
    free(client);
}
