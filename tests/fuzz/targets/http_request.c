/* What a client sends to the API. It must read the same however it is cut. */
#include "target.h"

#include "net/server/http_parser.h"

#define MAX_BODY_BYTES 64

FUZZ_SEEDS(STR_INIT("GET /a?b=c HTTP/1.0\r\nConnection: keep-alive\r\nEmpty:\r\n\r\n"),
           STR_INIT("PUT / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n{}GET"),
           STR_INIT("POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\nUpgrade: h2c\r\n"
                    "Connection: upgrade\r\n\r\n2;x=y\r\n{}\r\n0\r\nTrailer: t\r\n\r\n"));

static Str summarise(const HttpRequest *request)
{
    HOLDS(request->body.len <= MAX_BODY_BYTES && !str_has_control(request->target));
    Buf summary = {0};
    buf_printf(&summary, "%.*s %.*s\n", STR_ARG(request->method), STR_ARG(request->target));
    for (size_t i = 0; i < request->header_count; i++) {
        StrPair header = request->headers[i];
        HOLDS(!str_has_control(header.key) && !str_has_control(header.value));
        buf_printf(&summary, "%.*s: %.*s\n", STR_ARG(header.key), STR_ARG(header.value));
    }
    buf_add(&summary, request->body);
    return buf_finish(&summary, request->arena);
}

/* The zero Str unless it begins with a whole request. */
static Str read_request(Arena *arena, Str input, Str (*take)(Str *))
{
    HttpRequest request = {.arena = arena};
    HttpParser parser;
    http_parser_init(&parser, &request);
    parser.max_body_bytes = MAX_BODY_BYTES;

    Error err = {0};
    ParseResult result = PARSED_ALL_INPUT;
    while (input.len && result == PARSED_ALL_INPUT) {
        Str piece = take(&input);
        do
            result = http_parser_feed(&parser, &piece, &err);
        while (result == PARSED_HEAD);
    }
    HOLDS((result == PARSE_FAILED) == (err.kind != ERR_NONE));
    Str summary = result == PARSED_REQUEST ? summarise(&request) : (Str){0};
    http_parser_free(&parser);
    return summary;
}

bool fuzz_target(Arena *arena, Str input)
{
    Str summary = read_request(arena, input, fuzz_take_all);
    HOLDS(str_eq(read_request(arena, input, fuzz_take_piece), summary));
    return summary.len > 0;
}
