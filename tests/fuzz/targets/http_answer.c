/* What a receiver answers, or a proxy to CONNECT. It must read the same however it is cut. */
#include "target.h"

#include "net/client/http1_reader.h"

#define MAX_BODY_BYTES 64

FUZZ_SEEDS(
    STR_INIT("HTTP/1.1 200 Connection established\r\n\r\n"),
    STR_INIT("HTTP/1.1 503 No\nX-Envoy-Response-Flags: UF,DC\nRetry-After: 120\n"
             "Content-Length: 2\n\nno"),
    STR_INIT("HTTP/1.1 100 Go on\r\n\r\nHTTP/1.1 307 \r\nLocation: ../b?c\r\n"
             "Transfer-Encoding: chunked\r\n\r\n2 \r\nok\r\n0\r\nTrailer: t\r\n\r\n"),
    STR_INIT("HTTP/1.0 200 OK\r\nContent-Encoding: deflate\r\n\r\n\x78\x9c\xcb\xcf\x06\0\x01\x4b\0"
             "\xdb"));

typedef struct {
    HttpResponse response; /* Zeroed if no status came. */
    ReadState state;
} Reading;

static Reading read_answer(Arena *arena, Str input, bool from_proxy, Str (*take)(Str *))
{
    Answer answer = {
        .arena = arena, .max_body_bytes = MAX_BODY_BYTES, .keeps_headers = !from_proxy};
    Http1Reader reader = {0};
    http1_reader_start(&reader, &answer, from_proxy);
    Reading reading = {.state = READ_MORE};
    while (input.len && reading.state == READ_MORE)
        reading.state = http1_reader_feed(&reader, take(&input));
    if (answer.status)
        reading.response = answer_to_response(&answer, STR("https://hooks.example/a/"));
    http1_reader_free(&reader);
    answer_free(&answer);
    return reading;
}

static bool check(Arena *arena, Str input, bool from_proxy)
{
    Reading whole = read_answer(arena, input, from_proxy, fuzz_take_all);
    Reading cut = read_answer(arena, input, from_proxy, fuzz_take_piece);
    const HttpResponse *response = &whole.response;
    HOLDS(response->status == 0 || (response->status >= 200 && response->status <= 999));
    HOLDS(response->body.len <= (from_proxy ? 0 : MAX_BODY_BYTES) && response->retry_after >= 0);
    HOLDS(!str_has_control(response->redirect_url));

    HOLDS(cut.response.status == response->status);
    HOLDS(str_eq(cut.response.redirect_url, response->redirect_url));
    HOLDS(whole.state == READ_ABANDONED || str_eq(cut.response.body, response->body));
    return response->status != 0;
}

bool fuzz_target(Arena *arena, Str input)
{
    bool is_from_proxy = check(arena, input, true);
    return check(arena, input, false) && is_from_proxy;
}
