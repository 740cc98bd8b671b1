#include "destinations/http_result.h"

#include "base/encoding.h"
#include "base/json_writer.h"
#include "telemetry/meter.h"

static bool is_redirect(int status)
{
    return status / 100 == 3;
}

static SendStatus status_of_answer(int status)
{
    if (status / 100 == 2)
        return SEND_DELIVERED;
    if (status == 410)
        return SEND_GONE;
    if (status == 429)
        return SEND_THROTTLED;
    return status >= 502 && status <= 504 ? SEND_UNREACHABLE : SEND_REFUSED;
}

static const char *meaning_of(int status)
{
    switch (status) {
    case 401:
    case 403:
        return "it did not accept the signature or the credentials";
    case 404:
        return "it has nothing at this URL";
    case 405:
        return "it does not take POST at this URL";
    case 410:
        return "it wants no more events";
    case 413:
        return "the event is too large for it";
    case 429:
        return "it is getting too many requests";
    case 502:
    case 503:
    case 504:
        return "it is down or overloaded";
    default:
        if (is_redirect(status))
            return "a redirect, which was not followed";
        return status >= 500 ? "it failed to handle the request" : "it rejected the request";
    }
}

static Str stored_body(const HttpCall *call)
{
    Str body = call->response.body;
    if (call->response.body_too_large)
        return arena_printf(call->arena, "Response body exceeded %zu bytes and was not stored",
                            call->max_response_bytes);
    bool is_text = body.len == 0 || (!memchr(body.ptr, '\0', body.len) && str_is_utf8(body));
    return is_text ? body : utf8_repair(call->arena, body);
}

static Str response_data(const HttpCall *call, Str code)
{
    const HttpResponse *response = &call->response;
    Str body = stored_body(call);
    bool has_location = is_redirect(response->status) && response->location.len;
    if (body.len == 0 && !has_location) /* The usual answer, which needs no JSON writer. */
        return ARENA_CONCAT(call->arena, STR("{\"body\":\"\",\"status\":"), code, STR("}"));

    JsonOut data = json_new_object(call->arena);
    json_add_str(data, "body", body);
    if (has_location)
        json_add_str(data, "location", response->location);
    json_add_int(data, "status", response->status);
    return json_write(data);
}

static SendResult result_of_answer(const HttpCall *call)
{
    int status = call->response.status;
    SendResult result = {.status = status_of_answer(status),
                         .code = decimal_encode(call->arena, status)};
    result.response_data = response_data(call, result.code);
    if (result.status != SEND_DELIVERED) {
        result.cause = ARENA_CONCAT(call->arena, STR("the endpoint answered "), result.code,
                                    STR(": "), str_from(meaning_of(status)));
        result.retry_after = call->response.retry_after;
    }
    return result;
}

SendResult http_result(const HttpCall *call)
{
    HttpOutcome outcome = call->response.outcome;
    if (outcome == HTTP_ANSWERED)
        return result_of_answer(call);

    return (SendResult){.status = send_status_of_outcome(outcome),
                        .code = http_outcome_code(outcome),
                        .cause = call->response.cause};
}

void http_count_connection(const HttpCall *call, Str destination_type)
{
    Str reused = call->response.on_kept_connection ? STR("true") : STR("false");
    if (call->response.outcome == HTTP_ANSWERED)
        meter_count(METRIC_DELIVERY_CONNECTIONS, LABELS(destination_type, reused));
}
