#include "net/server/http_parser.h"

#define HEADER_OVERHEAD 32 /* So that the limit also bounds a flood of empty headers. */

Str http_request_header(const HttpRequest *request, const char *name)
{
    Str wanted = str_from(name);
    for (size_t i = 0; i < request->header_count; i++)
        if (str_eq_fold(request->headers[i].key, wanted))
            return request->headers[i].value;
    return (Str){0};
}

static HttpParser *parser_of(llhttp_t *llhttp)
{
    return CONTAINER_OF(llhttp, HttpParser, llhttp);
}

static int overflow(HttpParser *parser, ErrorKind kind)
{
    parser->overflow = kind;
    return HPE_USER;
}

/* Trailers come through the header callbacks too. They count towards the limit, and are dropped. */
static bool is_in_head(const HttpParser *parser)
{
    return parser->reached == PARSED_ALL_INPUT;
}

static int on_head_text(llhttp_t *llhttp, const char *text, size_t length)
{
    HttpParser *parser = parser_of(llhttp);
    parser->head_bytes += length;
    if (parser->head_bytes > MAX_HEAD_BYTES)
        return overflow(parser, ERR_HEAD_TOO_LARGE);
    if (is_in_head(parser))
        buf_add(&parser->text, (Str){text, length});
    return HPE_OK;
}

static Str take_text(HttpParser *parser)
{
    Str text = arena_copy(parser->request->arena, str_trim(buf_str(&parser->text)));
    parser->text.len = 0;
    return text;
}

static int on_target(llhttp_t *llhttp)
{
    HttpParser *parser = parser_of(llhttp);
    parser->request->target = take_text(parser);
    return HPE_OK;
}

static int on_header_name(llhttp_t *llhttp)
{
    HttpParser *parser = parser_of(llhttp);
    parser->head_bytes += HEADER_OVERHEAD;
    if (is_in_head(parser))
        parser->header_name = take_text(parser);
    return HPE_OK;
}

static int on_header_value(llhttp_t *llhttp)
{
    HttpParser *parser = parser_of(llhttp);
    HttpRequest *request = parser->request;
    if (is_in_head(parser))
        ARENA_APPEND(request->arena, request->headers, request->header_count,
                     ((StrPair){parser->header_name, take_text(parser)}));
    return HPE_OK;
}

static int on_head(llhttp_t *llhttp)
{
    HttpParser *parser = parser_of(llhttp);
    llhttp->upgrade =
        false; /* Some clients offer HTTP/2 with every request. Declining is allowed. */
    parser->request->method = str_from(llhttp_method_name(llhttp_get_method(llhttp)));
    parser->content_length = llhttp->content_length;
    parser->is_chunked = llhttp->flags & F_CHUNKED;
    parser->is_http_1_0 = llhttp_get_http_minor(llhttp) == 0;
    parser->keeps_alive = llhttp_should_keep_alive(llhttp);
    parser->expects_continue =
        !parser->is_http_1_0 &&
        str_eq_fold(http_request_header(parser->request, "Expect"), STR("100-continue"));
    parser->reached = PARSED_HEAD;
    return HPE_PAUSED;
}

static int on_body(llhttp_t *llhttp, const char *bytes, size_t length)
{
    HttpParser *parser = parser_of(llhttp);
    if (parser->text.len + length > parser->max_body_bytes)
        return overflow(parser, ERR_TOO_LARGE);
    buf_add(&parser->text, (Str){bytes, length});
    return HPE_OK;
}

static int on_request(llhttp_t *llhttp)
{
    HttpParser *parser = parser_of(llhttp);
    parser->request->body = buf_str(&parser->text);
    parser->reached = PARSED_REQUEST;
    return HPE_PAUSED;
}

static const llhttp_settings_t callbacks = {
    .on_url = on_head_text,
    .on_url_complete = on_target,
    .on_header_field = on_head_text,
    .on_header_field_complete = on_header_name,
    .on_header_value = on_head_text,
    .on_header_value_complete = on_header_value,
    .on_headers_complete = on_head,
    .on_body = on_body,
    .on_message_complete = on_request,
};

void http_parser_init(HttpParser *parser, HttpRequest *request)
{
    *parser = (HttpParser){.request = request};
    llhttp_init(&parser->llhttp, HTTP_REQUEST, &callbacks);
}

void http_parser_free(HttpParser *parser)
{
    buf_free(&parser->text);
}

bool http_parser_check_body_size(const HttpParser *parser, size_t size, Error *err)
{
    if (size <= parser->max_body_bytes)
        return true;
    error_set(err, ERR_TOO_LARGE, "request body too large");
    error_add_detail(err, "the limit is %zu bytes", parser->max_body_bytes);
    return false;
}

static bool explain(const HttpParser *parser, Error *err)
{
    if (parser->overflow == ERR_TOO_LARGE)
        return http_parser_check_body_size(parser, SIZE_MAX, err);
    if (parser->overflow)
        return fail(err, parser->overflow, "the URL and headers must fit in %zu bytes",
                    MAX_HEAD_BYTES);
    return fail(err, ERR_BAD_REQUEST, "malformed HTTP request: %s",
                llhttp_get_error_reason(&parser->llhttp));
}

ParseResult http_parser_feed(HttpParser *parser, Str *input, Error *err)
{
    /* Even with no input it has to run: the end of a head can be the end of the request. */
    const char *start = input->len ? input->ptr : "";
    llhttp_errno_t result = llhttp_execute(&parser->llhttp, start, input->len);
    if (result == HPE_PAUSED) {
        *input = str_skip(*input, llhttp_get_error_pos(&parser->llhttp) - start);
        llhttp_resume(&parser->llhttp);
        return parser->reached;
    }
    *input = (Str){0};
    return result == HPE_OK || explain(parser, err) ? PARSED_ALL_INPUT : PARSE_FAILED;
}
