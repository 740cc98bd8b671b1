/* http_parser.h: turns a client's bytes into one request, on llhttp. It does no I/O. */
#pragma once

#include "base/buf.h"
#include "net/server/http_server.h"

#include <llhttp.h>

#define MAX_HEAD_BYTES KIB(32)

typedef enum {
    PARSED_ALL_INPUT, /* More is needed. */
    PARSED_HEAD,      /* Set max_body_bytes before going on. */
    PARSED_REQUEST,
    PARSE_FAILED,
} ParseResult;

typedef struct {
    HttpRequest *request;
    size_t max_body_bytes;

    /* Known from the head on. */
    size_t content_length;
    bool is_chunked, expects_continue, keeps_alive, is_http_1_0;

    llhttp_t llhttp;
    Buf text; /* The piece of the head that is being read, and then the body. */
    Str header_name;
    size_t head_bytes;
    ParseResult reached;
    ErrorKind overflow;
} HttpParser;

void http_parser_init(HttpParser *parser, HttpRequest *request);
void http_parser_free(HttpParser *parser); /* And with it the request's body. */
/* Consumes from *input, up to the next thing worth reporting. */
ParseResult http_parser_feed(HttpParser *parser, Str *input, Error *err);
/* Fails as a body of that size would. */
MUST_USE bool http_parser_check_body_size(const HttpParser *parser, size_t size, Error *err);
