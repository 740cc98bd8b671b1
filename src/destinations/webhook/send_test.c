#include "destinations/fixture.h"
#include "net/client/http_client_testing.h"

#define PAYLOAD "{ \"a\": 1.0 }"

static struct {
    Sender *sender;
    Event event;
    Message message;
    Arena arena;
    Waiter waiter;
    bool is_sending;
} attempt;

static void on_result(Op *op)
{
    (void)op;
    assert(!attempt.is_sending);
    op_complete(&attempt.waiter.op);
}

static void send_message(void *unused)
{
    (void)unused;
    attempt.is_sending = true;
    attempt.sender->send(attempt.sender, &attempt.message);
    attempt.is_sending = false;
}

static void start_attempt(const char *url, Micros timeout)
{
    ACCEPTED(CREATE(arena_printf(arena, "{\"url\":\"%s\"}", url).ptr,
                    JSON({"custom_headers" : {"x-key" : "1"}})));
    ACCEPTED(PATCH(
        JSON({"custom_headers" : {"authorization" : "2", "cookie" : "3", "x-app" : "4"}}), NULL));
    start_client("127.0.0.1", NULL);
    CHECK(registry_open_sender(registry, &(Outbound){.loop = rig.loop, .webhooks = rig.client},
                               &destination, &attempt.sender, &last_error));
    attempt.event = (Event){.id = STR("evt_1"), .topic = STR("a.b"), .data = STR(PAYLOAD)};
    attempt.message = (Message){.op = {.home = rig.loop, .resume = on_result},
                                .arena = &attempt.arena,
                                .event = &attempt.event,
                                .time = clock_wall(),
                                .timeout = timeout};
    waiter_op(&attempt.waiter);
    loop_call(rig.loop, send_message, NULL);
}

static Receiver start_with_receiver(bool follow_redirects)
{
    use_default_settings();
    webhook->follow_redirects = follow_redirects;
    Receiver receiver = new_receiver();
    start_attempt(receiver.url, MILLIS(PATIENCE_MS));
    return receiver;
}

static SendResult finish_attempt(SendStatus status, const char *code)
{
    waiter_wait(&attempt.waiter);
    stop_client();
    SendResult result = attempt.message.result;
    CHECK_STR(result.code, code);
    CHECK_EQ(result.status, status);
    result.cause = arena_copy(arena, result.cause);
    result.response_data = arena_copy(arena, result.response_data);
    attempt.sender->close(attempt.sender);
    arena_release(&attempt.arena);
    return result;
}

static const char *redirect(Receiver receiver, int status, const char *location)
{
    const char *head = "Connection: close\r\nContent-Length: 0\r\n\r\n";
    return answer(
        next_connection(receiver),
        arena_printf(arena, "HTTP/1.1 %d X\r\nLocation: %s\r\n%s", status, location, head));
}

TEST(the_payload_is_posted_as_published)
{
    Receiver receiver = start_with_receiver(false);
    const char *request = answer(next_connection(receiver), STR(OK_EMPTY));
    CHECK(str_starts_with(str_from(request), STR("POST / ")));
    CHECK(str_ends_with(str_from(request), STR("\r\n\r\n" PAYLOAD)));
    CHECK_MENTIONS(request, "\r\nX-Outpost-Event-Id: evt_1\r\n");
    CHECK_MENTIONS(request, "\r\nX-Key: 1\r\n");
    finish_attempt(SEND_DELIVERED, "200");
}

TEST(the_response_is_capped_unless_the_cap_is_zero)
{
    const char *expected[] = {"\"abc\"", "exceeded 1 bytes"};
    for (int cap = 0; cap <= 1; cap++) {
        use_default_settings();
        webhook->max_response_body_bytes = cap;
        Receiver receiver = new_receiver();
        start_attempt(receiver.url, MILLIS(PATIENCE_MS));
        answer(next_connection(receiver), STR("HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nabc"));
        const char *data = finish_attempt(SEND_DELIVERED, "200").response_data.ptr;
        CHECK_MENTIONS(data, expected[cap]);
    }
}

TEST(a_header_that_is_not_safe_fails_the_attempt_before_anything_is_sent)
{
    use_default_settings();
    webhook->signature.header_template = STR("{{if eq .Topic \"a.b\"}}a\r\nb{{end}}");
    Receiver receiver = new_receiver();
    start_attempt(receiver.url, MILLIS(PATIENCE_MS));
    CHECK(!is_readable(receiver.listener, 0));
    SendResult result = finish_attempt(SEND_REFUSED, "ERR");
    CHECK_STR(result.response_data, "{\"error\":\"could not format event for delivery\"}");
    CHECK_MENTIONS(result.cause.ptr, "X-Outpost-Signature");
}

TEST(a_redirect_is_a_failure_by_default)
{
    redirect(start_with_receiver(false), 307, "/b");
    SendResult result = finish_attempt(SEND_REFUSED, "307");
    CHECK_MENTIONS(result.response_data.ptr, "\"location\":\"/b\"");
}

TEST(only_307_and_308_repeat_the_post)
{
    Receiver receiver = start_with_receiver(true);
    redirect(receiver, 308, "/b");
    const char *second = redirect(receiver, 302, "/c");
    CHECK(str_starts_with(str_from(second), STR("POST /b ")));
    CHECK_MENTIONS(second, PAYLOAD);
    CHECK_MENTIONS(second, "X-Key: 1");

    redirect(receiver, 307, "/d");
    const char *last = answer(next_connection(receiver), STR(OK_EMPTY));
    CHECK(str_starts_with(str_from(last), STR("GET /d ")));
    CHECK(!strstr(last, "Content-Type") && !strstr(last, PAYLOAD));
    finish_attempt(SEND_DELIVERED, "200");
}

TEST(another_host_gets_no_credentials)
{
    Receiver receiver = start_with_receiver(true), other = new_receiver();
    redirect(receiver, 307, arena_printf(arena, "http://localhost%s", strrchr(other.url, ':')).ptr);
    const char *request = answer(next_connection(other), STR(OK_EMPTY));
    CHECK_MENTIONS(request, "X-App: 4");
    CHECK_MENTIONS(request, "X-Outpost-Signature");
    CHECK(!strstr(request, "X-Key") && !strstr(request, "Authorization") &&
          !strstr(request, "Cookie"));
    finish_attempt(SEND_DELIVERED, "200");
}

TEST(each_hop_passes_the_guard)
{
    int forbidden = close_at_the_end(socket(AF_INET, SOCK_STREAM, 0));
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK + 1)}};
    socklen_t size = sizeof address;
    CHECK(bind(forbidden, (struct sockaddr *)&address, size) == 0 && listen(forbidden, 1) == 0);
    CHECK(getsockname(forbidden, (struct sockaddr *)&address, &size) == 0);

    redirect(start_with_receiver(true), 307,
             arena_printf(arena, "http://127.0.0.2:%d", ntohs(address.sin_port)).ptr);
    finish_attempt(SEND_REFUSED, "address_not_allowed");
}

TEST(a_redirect_away_from_http_is_not_followed)
{
    redirect(start_with_receiver(true), 302, "mailto:nobody");
    finish_attempt(SEND_REFUSED, "302");
}

TEST(the_tenth_redirect_ends_the_attempt)
{
    Receiver receiver = start_with_receiver(true);
    for (int i = 0; i < 10; i++)
        redirect(receiver, 307, "/again");
    finish_attempt(SEND_REFUSED, "redirect_error");
}

TEST(a_hop_that_never_answers_times_out)
{
    use_default_settings();
    webhook->follow_redirects = true;
    Receiver receiver = new_receiver();
    start_attempt(receiver.url, SECONDS(1));
    redirect(receiver, 307, "/silent");
    finish_attempt(SEND_UNREACHABLE, "timeout");
}
