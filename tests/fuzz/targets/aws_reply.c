/* The body of an error from AWS, in XML or JSON. */
#include "target.h"

#include "base/buf.h"
#include "brokers/aws/failure.h"

#define SECRET "wJalr"

FUZZ_SEEDS(STR_INIT("<Error><Code>SlowDown</Code><Message>&lt;a&gt; &amp; b&#xA;" SECRET
                    "</Message></Error>"),
           STR_INIT("{\"__type\":\"com.amazonaws.sqs#AccessDenied:x\",\"Message\":\"no " SECRET
                    "\"}"));

static Str element_of(Arena *arena, Str text)
{
    Buf xml = {0};
    buf_add(&xml, STR("<A>"));
    for (const char *c = text.ptr; c < text.ptr + text.len; c++)
        buf_add(&xml, *c == '<' ? STR("&lt;") : *c == '&' ? STR("&amp;") : (Str){c, 1});
    buf_add(&xml, STR("</A>"));
    return buf_finish(&xml, arena);
}

bool fuzz_target(Arena *arena, Str input)
{
    HOLDS(str_eq(aws_xml_text(arena, element_of(arena, input), "A"), input));

    AwsAsked asked = {&aws_sqs, "SendMessageBatch", {.secret = STR(SECRET)}};
    HttpResponse response = {.outcome = HTTP_ANSWERED, .status = 400, .body = input};
    AwsFailure failure = aws_failure_of_response(arena, &asked, &response);
    HOLDS(failure.fault != AWS_OK && (!failure.code.len || str_is_token(failure.code)));
    HOLDS(is_text(failure.cause) && failure.cause.len < KIB(2));
    HOLDS(!str_contains(failure.cause, STR(SECRET)) || str_contains(failure.code, STR(SECRET)));
    return failure.code.len > 0;
}
