/* The frames that a receiver sends, after its first SETTINGS, on a connection with two requests. */
#include "target.h"

#include "net/client/session.h"

#define REQUESTS 2
#define MAX_BODY_BYTES 64

#define FRAME(length, type, flags, stream) "\0\0" length type flags "\0\0\0" stream
#define DATA(length, flags, stream) FRAME(length, "\0", flags, stream)
#define HEADERS(length, flags, stream) FRAME(length, "\x01", flags, stream)
#define RESET(stream, error) FRAME("\x04", "\x03", "\0", stream) "\0\0\0" error
#define SETTINGS(length) FRAME(length, "\x04", "\0", "\0")
#define GO_AWAY(last) FRAME("\x08", "\x07", "\0", "\0") "\0\0\0" last "\0\0\0\0"
#define STATUS(digits) "\x08\x03" digits

// clang-format off
FUZZ_SEEDS(
    STR_INIT(HEADERS("\x05", "\x04", "\x03") STATUS("200") DATA("\x02", "\0", "\x03") "ok"
             HEADERS("\x0f", "\x05", "\x03") "\0\x0bgrpc-status\x01" "0" RESET("\x01", "\x07")),
    STR_INIT(SETTINGS("\x06") "\0\x03\0\0\x10\0" HEADERS("\x05", "\x04", "\x01") STATUS("103")
             HEADERS("\x0f", "\x05", "\x01") STATUS("307") "\x0f\x1f\x02/b" "\x0f\x26\x02" "60"
             GO_AWAY("\x01")),
    STR_INIT(HEADERS("\x0f", "\x04", "\x01") STATUS("500") "\x0f\x0b\x07" "deflate"
             DATA("\x0a", "\x01", "\x01") "\x78\x9c\xcb\xcf\x06\0\x01\x4b\0\xdb"
             RESET("\x03", "\x0d")));
// clang-format on

/* These take the place of the real transport. It gives one piece each time that it is ready. */

struct Transport {
    Str arrived;
    bool is_closed;
};

/* NOLINTNEXTLINE(readability-non-const-parameter) */
TransportStatus transport_read(Transport *transport, char buffer[TRANSPORT_RECORD_BYTES],
                               Str *bytes)
{
    (void)buffer;
    *bytes = fuzz_take_all(&transport->arrived);
    if (bytes->len)
        return TRANSPORT_OK;
    return transport->is_closed ? TRANSPORT_CLOSED : TRANSPORT_WAIT;
}

bool transport_write(Transport *transport, Outgoing *outgoing)
{
    (void)transport, (void)outgoing;
    return true;
}

bool transport_is_congested(const Transport *transport)
{
    (void)transport;
    return false;
}

const char *transport_tls_problem(const Transport *transport)
{
    (void)transport;
    return NULL;
}

void transport_allow_more(Transport *transport, size_t bytes)
{
    (void)transport, (void)bytes;
}

void transport_reset_allowance(Transport *transport)
{
    (void)transport;
}

void transport_wake_owner(Transport *transport)
{
    (void)transport;
}

static void feed(Session *session, Str bytes)
{
    session->transport->arrived = bytes;
    session->ops->advance(session);
    HOLDS(session->capacity <= 256 && session->exchanges.count + session->ended.count == REQUESTS);
}

static bool has_answer(Exchange *exchange)
{
    HttpResponse response = {0};
    if (exchange->answer.status)
        response = answer_to_response(&exchange->answer, STR("https://hooks.example/a/"));
    answer_free(&exchange->answer);
    HOLDS(response.status == 0 || (response.status >= 200 && response.status <= 999));
    HOLDS(response.body.len <= MAX_BODY_BYTES && response.retry_after >= 0);
    HOLDS(!str_has_control(response.redirect_url));
    return response.status != 0;
}

static bool is_answered(Arena *arena, Str input, Str (*take)(Str *))
{
    Transport transport = {0};
    Origin origin = {.route.target.scheme = STR("https")};
    HttpCall call = {.arena = arena};
    Exchange exchanges[REQUESTS];
    Session *session = http2_session_new(&transport);
    for (size_t i = 0; i < REQUESTS; i++) {
        exchanges[i] = (Exchange){
            &call,
            &origin,
            {STR("POST"), STR("hooks.example"), STR("/a/"), .body = STR("{}")},
            .answer = {arena, MAX_BODY_BYTES, .keeps_headers = i > 0, .keeps_trailers = i > 0}};
        session->ops->start(session, &exchanges[i]);
    }

    feed(session, STR(SETTINGS("\0")));
    while (input.len && session->exchanges.count)
        feed(session, take(&input));
    transport.is_closed = true;
    feed(session, STR(""));
    HOLDS(session->ended.count == REQUESTS && session->capacity == 0);
    session->ops->free(session);

    bool first = has_answer(&exchanges[0]);
    return has_answer(&exchanges[1]) || first;
}

bool fuzz_target(Arena *arena, Str input)
{
    bool is_answered_in_pieces = is_answered(arena, input, fuzz_take_piece);
    return is_answered(arena, input, fuzz_take_all) && is_answered_in_pieces;
}
