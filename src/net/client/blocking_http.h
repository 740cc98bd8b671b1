/* blocking_http.h: an HttpClient for a thread that may wait. All of them share one loop.
 * Threads: any, but not a loop's. */
#pragma once

#include "net/client/http_client.h"

typedef struct BlockingHttp BlockingHttp;

/* Starts that loop ahead of its first use. A server must: with no descriptor left, it aborts. */
void blocking_http_prepare(void);

BlockingHttp *blocking_http_new(HttpClientOptions options);
void blocking_http_free(BlockingHttp *http);                        /* NULL is fine. */
HttpResponse blocking_http_send(BlockingHttp *http, HttpCall call); /* Its Op is not used. */
