#include "net/client/blocking_http.h"

#include <pthread.h>

struct BlockingHttp {
    HttpClientOptions options;
    HttpClient *client;
};

typedef struct {
    BlockingHttp *http;
    HttpCall call;
    Waiter answered;
} Errand;

static Loop *loop;

static void stop_loop(void)
{
    loop_stop(loop);
}

static void start_loop(void)
{
    loop = loop_start("http");
    atexit(stop_loop);
}

void blocking_http_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_loop);
}

static void open_client(void *arg)
{
    BlockingHttp *http = arg;
    http->client = http_client_new(loop, http->options);
}

BlockingHttp *blocking_http_new(HttpClientOptions options)
{
    blocking_http_prepare();
    BlockingHttp *http = NEW(BlockingHttp);
    http->options = options;
    loop_call(loop, open_client, http);
    return http;
}

static void close_client(void *client)
{
    http_client_free(client);
}

void blocking_http_free(BlockingHttp *http)
{
    if (!http)
        return;
    loop_call(loop, close_client, http->client);
    free(http);
}

static void on_answer(Op *op)
{
    op_complete(&CONTAINER_OF(op, Errand, call.op)->answered.op);
}

static void start(void *arg)
{
    Errand *errand = arg;
    http_client_send(errand->http->client, &errand->call);
}

HttpResponse blocking_http_send(BlockingHttp *http, HttpCall call)
{
    Errand errand = {.http = http, .call = call};
    errand.call.op.resume = on_answer;
    waiter_op(&errand.answered);
    loop_call(loop, start, &errand);
    waiter_wait(&errand.answered);
    return errand.call.response;
}
