#include "brokers/aws/failure.h"

#include "base/buf.h"
#include "base/encoding.h"
#include "base/json.h"

#define MAX_CODE_BYTES 80
#define MAX_QUOTED_BYTES 300
#define ADVICE_WHEN_THROTTLED "it is getting too many requests; raise its capacity or quota"

typedef struct {
    const char *codes; /* With spaces between them. */
    AwsFault fault;
    const char *advice; /* NULL: a permission is missing. */
} Meaning;

static const Meaning meanings[] = {
    {"InvalidClientTokenId UnrecognizedClientException InvalidAccessKeyId InvalidToken "
     "InvalidSecurity MissingAuthenticationToken",
     AWS_REFUSED, "it does not know these credentials; check the access key id and session token"},
    {"SignatureDoesNotMatch InvalidSignatureException IncompleteSignature "
     "IncompleteSignatureException",
     AWS_REFUSED, "the signature is wrong; check the secret access key and the region"},
    {"ExpiredToken ExpiredTokenException TokenRefreshRequired", AWS_REFUSED,
     "the token has expired; supply a new one"},
    {"RequestExpired RequestTimeTooSkewed", AWS_REFUSED, "this server's clock is wrong"},
    {"AccessDenied AccessDeniedException NotAuthorizedForSourceException "
     "NotAuthorizedForDetailTypeException",
     AWS_REFUSED, NULL},
    {"QueueDoesNotExist AWS.SimpleQueueService.NonExistentQueue InvalidAddress", AWS_REFUSED,
     "there is no such queue, or these credentials may not see it; check its name and region"},
    {"NoSuchBucket InvalidBucketName", AWS_REFUSED, "there is no such bucket; check its name"},
    {"ResourceNotFoundException InvalidAccountIdException", AWS_REFUSED,
     "there is no such stream or event bus; check its name and region"},
    {"PermanentRedirect TemporaryRedirect AuthorizationHeaderMalformed "
     "IllegalLocationConstraintException",
     AWS_REFUSED, "the bucket is in another region; check the region"},
    {"InvalidStorageClass", AWS_REFUSED, "the bucket does not take this storage class"},
    {"MetadataTooLarge", AWS_REFUSED, "the metadata is too large; S3 allows 2 KB"},
    {"Throttling ThrottlingException RequestThrottled KmsThrottled KMSThrottlingException SlowDown "
     "ProvisionedThroughputExceededException LimitExceededException OverLimit",
     AWS_THROTTLED, ADVICE_WHEN_THROTTLED},
    {"InternalError InternalFailure InternalFailureException InternalException ServiceUnavailable "
     "RequestTimeout",
     AWS_DOWN, "it failed for the moment"},
    {"BatchRequestTooLong AWS.SimpleQueueService.BatchRequestTooLong EntityTooLarge",
     AWS_BAD_CONTENT, "the event is too large for it"},
    {"InvalidParameterValue InvalidParameterValueException InvalidMessageContents InvalidArgument "
     "InvalidArgumentException ValidationException ValidationError MalformedDetail",
     AWS_BAD_CONTENT, "the message is too large for it, or holds a value that it does not take"},
};

static Meaning meaning_of_status(int status)
{
    if (status == 401 || status == 403)
        return (Meaning){.fault = AWS_REFUSED, .advice = "check the credentials"};
    if (status == 413)
        return (Meaning){.fault = AWS_BAD_CONTENT, .advice = "the event is too large for it"};
    if (status == 429)
        return (Meaning){.fault = AWS_THROTTLED, .advice = ADVICE_WHEN_THROTTLED};
    if (status >= 500)
        return (Meaning){.fault = AWS_DOWN, .advice = "it is down or overloaded"};
    return (Meaning){.fault = AWS_REFUSED, .advice = "it rejected the request"};
}

static Meaning meaning_of(Str code, int status)
{
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        for (Str codes = str_from(meanings[i].codes); codes.len;)
            if (str_eq(code, str_cut(&codes, ' ')))
                return meanings[i];
    return meaning_of_status(status);
}

static bool reveals(Str text, Str secret)
{
    return secret.len && str_contains(text, secret);
}

/* After a wrong signature AWS goes on to quote the whole request, session token included. */
static Str quotable(Arena *arena, Str message, const AwsKeys *keys)
{
    Str line = str_trim(str_cut(&message, '\n'));
    if (reveals(line, keys->id) || reveals(line, keys->secret) || reveals(line, keys->session))
        return (Str){0};
    line.len = MIN(line.len, MAX_QUOTED_BYTES);
    return utf8_repair(arena, line);
}

/* In JSON it can come as "namespace#Code:anything". */
static Str bare_code(Arena *arena, Str code)
{
    Str name = str_cut(&code, ':');
    Str prefix = str_cut(&name, '#');
    code = name.ptr ? name : prefix;
    return code.len <= MAX_CODE_BYTES && str_is_token(code) ? arena_copy(arena, code) : (Str){0};
}

/* A batch needs the permission of the action that it repeats. */
static Str permission_for(const char *action)
{
    Str name = str_from(action);
    name.len -= str_ends_with(name, STR("Batch")) ? strlen("Batch") : 0;
    return name;
}

static AwsFailure explain(Arena *arena, const AwsAsked *asked, int status, Str code, Str message)
{
    code = bare_code(arena, code);
    message = quotable(arena, message, &asked->keys);
    Meaning meaning = meaning_of(code, status);
    Str permission = permission_for(asked->action);

    Buf cause = {0};
    buf_printf(&cause, "%s answered %s: ", asked->service->title,
               code.len ? code.ptr : decimal_encode(arena, status).ptr);
    if (meaning.advice)
        buf_add(&cause, str_from(meaning.advice));
    else
        buf_printf(&cause, "the credentials need permission for %s:%.*s", asked->service->name,
                   STR_ARG(permission));
    if (message.len)
        buf_printf(&cause, " (%.*s)", STR_ARG(message));
    return (AwsFailure){.fault = meaning.fault, .code = code, .cause = buf_finish(&cause, arena)};
}

AwsFailure aws_failure_of_response(Arena *arena, const AwsAsked *asked,
                                   const HttpResponse *response)
{
    if (response->outcome != HTTP_ANSWERED)
        return (AwsFailure){
            .fault = AWS_UNANSWERED,
            .outcome = response->outcome,
            .cause = arena_printf(arena, "cannot reach %s: %.*s", asked->service->title,
                                  STR_ARG(response->cause)),
        };
    if (response->status / 100 == 2)
        return (AwsFailure){0};

    Json *root;
    Error not_json = {0};
    if (json_parse(arena, response->body, &root, &not_json))
        return explain(arena, asked, response->status, json_str(json_field(root, "__type")),
                       json_str(json_field(root, "message")));
    return explain(arena, asked, response->status, aws_xml_text(arena, response->body, "Code"),
                   aws_xml_text(arena, response->body, "Message"));
}

AwsFailure aws_failure_of_entry(Arena *arena, const AwsAsked *asked, Str code, Str message)
{
    return code.len ? explain(arena, asked, 400, code, message)
                    : aws_failure_of_nonsense(arena, asked);
}

AwsFailure aws_failure_of_nonsense(Arena *arena, const AwsAsked *asked)
{
    const char *title = asked->service->title;
    return (AwsFailure){
        .fault = AWS_REFUSED,
        .cause =
            arena_printf(arena, "the answer to %s is not one that %s gives; check the endpoint",
                         asked->action, title),
    };
}

static char take_xml_character(Str *text)
{
    static const struct {
        const char *entity;
        char character;
    } entities[] = {{"&lt;", '<'},  {"&gt;", '>'},    {"&amp;", '&'},  {"&quot;", '"'},
                    {"&#34;", '"'}, {"&apos;", '\''}, {"&#39;", '\''}, {"&#xA;", '\n'}};
    char first = text->ptr[0];
    for (size_t i = 0; first == '&' && i < COUNT_OF(entities); i++)
        if (str_drop_prefix(text, str_from(entities[i].entity)))
            return entities[i].character;
    *text = str_skip(*text, 1);
    return first;
}

Str aws_xml_text(Arena *arena, Str xml, const char *name)
{
    Str tag = arena_printf(arena, "<%s>", name);
    const char *start = xml.len ? memmem(xml.ptr, xml.len, tag.ptr, tag.len) : NULL;
    if (!start)
        return (Str){0};
    Str rest = str_skip(xml, start - xml.ptr + tag.len);
    Str content = str_cut(&rest, '<');
    if (!rest.ptr) /* The reply was cut short. */
        return (Str){0};

    Buf text = {0};
    while (content.len)
        buf_add_char(&text, take_xml_character(&content));
    return buf_finish(&text, arena);
}
