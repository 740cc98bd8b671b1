#include "brokers/aws/sigv4.h"

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/testing.h"
#include "config/text_file.h"

#include <glob.h>

static Str authorization(const AwsKeys *keys, SigV4Request *request, const char *time, Str body)
{
    CHECK(time_parse(str_from(time), &request->time));
    request->body_digest = sha256(arena, &body, 1);
    sigv4_sign(arena, keys, request);
    return request->headers.items[request->headers.count - 1].value;
}

/* The signatures in these two are what botocore gives for the same requests. */
TEST(the_path_is_normalised_and_escaped_again_and_the_token_is_signed)
{
    AwsKeys keys = {STR("KEY"), STR("secret"), STR("token")};
    SigV4Request request = {
        .service = STR("sqs"),
        .region = STR("cn-north-1"),
        .method = "POST",
        .host = STR("host.example:8443"),
        .resource = STR("/a%20b//c/../?z=1&a=%2F&a"),
    };
    aws_headers_add(arena, &request.headers, STR("X-Amz-Target"),
                    STR("AmazonSQS.SendMessageBatch"));
    CHECK_STR(authorization(&keys, &request, "2024-01-15T09:30:00Z", STR("{}")),
              "AWS4-HMAC-SHA256 Credential=KEY/20240115/cn-north-1/sqs/aws4_request, "
              "SignedHeaders=host;x-amz-date;x-amz-security-token;x-amz-target, "
              "Signature=5bd0716223308804ad513176e3adf8ed827c3478af23f9ce52f2c1f2d64eba57");
}

TEST(s3_has_its_path_signed_as_sent_and_its_body_hashed_in_a_header)
{
    AwsKeys keys = {.id = STR("KEY"), .secret = STR("secret")};
    SigV4Request request = {
        .service = STR("s3"),
        .region = STR("cn-north-1"),
        .method = "PUT",
        .host = STR("host.example:8443"),
        .resource = percent_encode_except(arena, STR("/b/a//../é:"), "/"),
    };
    aws_headers_add(arena, &request.headers, STR("x-amz-meta-a-b"), STR(" two   words "));
    aws_headers_add(arena, &request.headers, STR("X-Amz-Meta-A"), STR(""));
    CHECK_STR(authorization(&keys, &request, "2024-01-15T09:30:00Z", STR("{}")),
              "AWS4-HMAC-SHA256 Credential=KEY/20240115/cn-north-1/s3/aws4_request, "
              "SignedHeaders=host;x-amz-content-sha256;x-amz-date;x-amz-meta-a;x-amz-meta-a-b, "
              "Signature=acf7a7115a32a5472c0ed785e1f428e101e8c8609e2a88cfd053738dba2d7db4");
}

static Str read_vector(const char *request_path, const char *extension)
{
    int stem = (int)(strlen(request_path) - strlen("req"));
    Str text;
    Error err = {0};
    CHECK(text_file_read(arena, arena_printf(arena, "%.*s%s", stem, request_path, extension).ptr,
                         &text, &err));
    return text;
}

/* Leaves the body in *text. The signer adds the date and the token itself. */
static void read_headers(Str *text, SigV4Request *request)
{
    for (Str line; (line = str_cut(text, '\n')).len;) {
        while (str_starts_with(*text, STR(" ")))
            line = ARENA_CONCAT(arena, line, str_cut(text, '\n'));
        Str name = str_cut(&line, ':');
        if (str_eq(name, STR("Host")))
            request->host = line;
        else if (!str_starts_with(name, STR("X-Amz-")))
            aws_headers_add(arena, &request->headers, name, line);
    }
}

static void check_vector(const char *path)
{
    AwsKeys keys = {.id = STR("AKIDEXAMPLE"),
                    .secret = STR("wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY")};
    for (Str lines = read_vector(path, "creq"); lines.len;) {
        Str line = str_cut(&lines, '\n');
        if (str_drop_prefix(&line, STR("x-amz-security-token:")))
            keys.session = line;
    }

    Str text = read_vector(path, "req");
    Str resource = str_cut(&text, '\n');
    SigV4Request request = {.service = STR("service"), .region = STR("us-east-1")};
    request.method = arena_copy(arena, str_cut(&resource, ' ')).ptr;
    request.resource = (Str){resource.ptr, resource.len - strlen(" HTTP/1.1")};
    read_headers(&text, &request);
    CHECK_STR(authorization(&keys, &request, "2015-08-30T12:36:00Z", text),
              read_vector(path, "authz").ptr);
}

TEST(each_of_awss_public_vectors_gives_its_signature)
{
    const char *folder = getenv("POSTERN_VECTORS");
    Str suite = arena_printf(arena, "%s/sigv4", folder ? folder : "../../shared/vectors");
    glob_t files;
    if (glob(ARENA_CONCAT(arena, suite, STR("/*/*.req")).ptr, 0, NULL, &files) != 0)
        skip();
    glob(ARENA_CONCAT(arena, suite, STR("/*/*/*.req")).ptr, GLOB_APPEND, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++)
        check_vector(files.gl_pathv[i]);
    print_message("%zu right\n", files.gl_pathc);
    globfree(&files);
}
