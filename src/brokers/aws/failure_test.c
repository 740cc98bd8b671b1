#include "brokers/aws/failure.h"

#include "base/testing.h"

static AwsFailure failure_of(int status, const char *body)
{
    AwsAsked asked = {&aws_sqs, "SendMessageBatch", {STR("KEYID"), STR("SECRET"), STR("TOKEN")}};
    return aws_failure_of_response(arena, &asked,
                                   &(HttpResponse){.status = status, .body = str_from(body)});
}

TEST(json_and_xml_errors_give_advice_and_the_services_words)
{
    CHECK_STR(
        failure_of(400, "{\"__type\":\"a.b#AccessDenied:x\",\"Message\":\"No.\"}").cause,
        "SQS answered AccessDenied: the credentials need permission for sqs:SendMessage (No.)");
    CHECK_STR(failure_of(400, "<Error><Code>New</Code><Message>a &lt; b &</Message>").cause,
              "SQS answered New: it rejected the request (a < b &)");
    CHECK_STR(failure_of(502, "<Code>cut").cause, "SQS answered 502: it is down or overloaded");
}

TEST(throttling_is_told_from_a_refusal_whatever_its_status)
{
    CHECK_EQ(failure_of(400, "{\"__type\":\"ThrottlingException\"}").fault, AWS_THROTTLED);
    CHECK_EQ(failure_of(403, "{\"__type\":\"RequestThrottled\"}").fault, AWS_THROTTLED);
    CHECK_EQ(failure_of(429, "").fault, AWS_THROTTLED);
    CHECK_EQ(failure_of(503, "").fault, AWS_DOWN);
    CHECK_EQ(failure_of(400, "[]").fault, AWS_REFUSED);
    CHECK_EQ(failure_of(204, "").fault, AWS_OK);
}

TEST(no_key_is_quoted)
{
    CHECK_STR(failure_of(400, "{\"message\":\"Wrong.\\nx-amz-security-token:TOKEN\"}").cause,
              "SQS answered 400: it rejected the request (Wrong.)");
    const char *bodies[] = {"{\"message\":\"a KEYID\"}", "{\"message\":\"SECRET\"}",
                            "<Message>TOKEN.</Message>"};
    for (size_t i = 0; i < COUNT_OF(bodies); i++)
        CHECK_STR(failure_of(400, bodies[i]).cause, "SQS answered 400: it rejected the request");
}

TEST(a_long_error_is_cut_short)
{
    Str body = arena_printf(arena, "{\"__type\":\"%09999d\",\"message\":\"%09999d\"}", 1, 1);
    CHECK(failure_of(400, body.ptr).cause.len < 400);
}
