#include "net/client/exchange.h"

#include "net/client/failure.h"

void exchange_finish(Exchange *exchange, HttpResponse response)
{
    exchange->call->response = response;
    exchange->call->response.on_kept_connection = exchange->on_kept_connection;
    exchange->finished = true;
    event_active(&exchange->timer.event, EV_TIMEOUT, 0);
}

HttpResponse exchange_explain(const Exchange *exchange)
{
    const HttpCall *call = exchange->call;
    const Answer *answer = &exchange->answer;
    /* Inside a tunnel the headers are the receiver's, whatever they claim. */
    if (route_forwarder(&exchange->origin->route) && answer_envoy_failure(answer).len)
        return http_failure_from_envoy(call->arena, answer_envoy_failure(answer));
    if (answer->status)
        return answer_to_response(answer, call->url);
    if (exchange->ending == ENDED_READING)
        return http_failure_bad_answer(call->arena, answer->head_bytes > MAX_HEAD_BYTES);
    if (exchange->ending == ENDED_TIMEOUT)
        return http_failure_timeout(call->arena, "answer", call->timeout);
    /* In TLS 1.3 a server rejects the handshake only after the client has finished it. */
    if (exchange->tls_problem)
        return http_failure_of_tls(call->arena, exchange->tls_problem);
    return http_failure_hangup(call->arena);
}
