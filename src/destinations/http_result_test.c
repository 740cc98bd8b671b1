#include "destinations/http_result.h"

#include "base/testing.h"

static SendResult result_of(HttpResponse response)
{
    return http_result(&(HttpCall){.arena = arena, .max_response_bytes = 10, .response = response});
}

TEST(a_status_decides_the_outcome)
{
    static const struct {
        int status;
        SendStatus expected;
    } cases[] = {
        {200, SEND_DELIVERED},   {299, SEND_DELIVERED},   {101, SEND_REFUSED},
        {304, SEND_REFUSED},     {400, SEND_REFUSED},     {410, SEND_GONE},
        {429, SEND_THROTTLED},   {500, SEND_REFUSED},     {501, SEND_REFUSED},
        {502, SEND_UNREACHABLE}, {504, SEND_UNREACHABLE}, {505, SEND_REFUSED},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SendResult result = result_of((HttpResponse){.status = cases[i].status});
        CHECK_EQ(result.status, cases[i].expected);
        CHECK_STR(result.code, arena_printf(arena, "%d", cases[i].status).ptr);
        CHECK_EQ(result.cause.len == 0, result.status == SEND_DELIVERED);
    }
}

TEST(no_answer_is_congestion_unless_the_refusal_was_ours)
{
    SendResult result = result_of((HttpResponse){.outcome = HTTP_TIMEOUT, .cause = STR("slow")});
    CHECK_EQ(result.status, SEND_UNREACHABLE);
    CHECK_STR(result.code, "timeout");
    CHECK_STR(result.cause, "slow");
    CHECK_EQ(result.response_data.len, 0);
    CHECK_EQ(result_of((HttpResponse){.outcome = HTTP_ADDRESS_NOT_ALLOWED}).status, SEND_REFUSED);
    CHECK_EQ(result_of((HttpResponse){.outcome = HTTP_LOCAL_FAULT}).status, SEND_POSTPONED);
}

TEST(response_data_is_json_whatever_the_body)
{
    CHECK_STR(result_of((HttpResponse){.status = 204}).response_data,
              "{\"body\":\"\",\"status\":204}");
    CHECK_STR(result_of((HttpResponse){.status = 200, .body = STR("\"\0\xff")}).response_data,
              "{\"body\":\"\\\"\uFFFD\uFFFD\",\"status\":200}");
    CHECK_STR(result_of((HttpResponse){.status = 200, .body_too_large = true}).response_data,
              "{\"body\":\"Response body exceeded 10 bytes and was not stored\",\"status\":200}");
    CHECK_STR(result_of((HttpResponse){.status = 302, .location = STR("/b")}).response_data,
              "{\"body\":\"\",\"location\":\"/b\",\"status\":302}");
}

TEST(a_request_to_wait_is_passed_on)
{
    CHECK_EQ(result_of((HttpResponse){.status = 429, .retry_after = SECONDS(7)}).retry_after,
             SECONDS(7));
}
