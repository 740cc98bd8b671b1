#include "net/client/http_client_testing.h"

#include <sys/resource.h>

static Receiver start(void)
{
    start_client("localhost", "");
    return new_receiver();
}

/* Makes one call, which gets this for an answer before the receiver hangs up. */
static HttpResponse call_answered_with(Receiver receiver, Str text, HttpOutcome expected)
{
    Call *call = post(receiver.url);
    int connection = next_connection(receiver);
    answer(connection, text);
    shutdown(connection, SHUT_RDWR);
    return await(call, expected);
}

/* Leaves the client with that many idle connections. */
static void warm_up(Receiver receiver, int *connections, size_t count)
{
    Call **calls = ARENA_ARRAY(arena, Call *, count);
    for (size_t i = 0; i < count; i++) {
        calls[i] = post(receiver.url);
        connections[i] = next_connection(receiver);
    }
    for (size_t i = 0; i < count; i++) {
        answer(connections[i], STR(OK_EMPTY));
        await(calls[i], HTTP_ANSWERED);
    }
}

static int first_readable(const int pair[2])
{
    struct pollfd fds[] = {{.fd = pair[0], .events = POLLIN}, {.fd = pair[1], .events = POLLIN}};
    CHECK(poll(fds, COUNT_OF(fds), PATIENCE_MS) > 0);
    return fds[0].revents ? pair[0] : pair[1];
}

TEST(a_request_is_sent_as_given_with_nothing_extra)
{
    Receiver receiver = start();
    const char *authority = receiver.url + strlen("http://");
    const StrPair headers[] = {
        {STR("X-Topic"), STR("")},
        {STR("content-length"), STR("0")},
        {STR("Host"), STR("other.example")},
        {STR("X-Id"), STR("1")},
    };
    Call *call = new_call(arena_printf(arena, "http://user:p%%40ss@%s/a/../b?c", authority).ptr);
    call->http.headers = headers;
    call->http.header_count = COUNT_OF(headers);
    start_call(call);

    const char *request = answer(next_connection(receiver),
                                 STR("HTTP/1.1 201 Made\r\nContent-Length: 3\r\n\r\na\0b"));
    CHECK_STR(arena_printf(arena,
                           "POST /a/../b?c HTTP/1.1\r\nHost: %s\r\n"
                           "Authorization: Basic dXNlcjpwQHNz\r\nUser-Agent: Test/1\r\n"
                           "Accept-Encoding: gzip\r\nX-Topic:\r\nX-Id: 1\r\n"
                           "Content-Length: 2\r\n\r\n{}",
                           authority),
              request);
    HttpResponse response = await(call, HTTP_ANSWERED);
    CHECK_EQ(response.status, 201);
    CHECK(str_eq(response.body, STR("a\0b")));
    stop_client();
}

TEST(nothing_carries_over_to_the_next_call_on_a_connection)
{
    Receiver receiver = start();
    Call *call = post(arena_printf(arena, "http://u:p@%s", receiver.url + strlen("http://")).ptr);
    int connection = next_connection(receiver);
    answer(connection, STR("HTTP/1.1 200 OK\r\nSet-Cookie: a=b\r\nRetry-After: 5\r\n"
                           "Content-Length: 0\r\n\r\n"));
    await(call, HTTP_ANSWERED);

    const char *methods[] = {"GET", "PUT", "HEAD", "POST"};
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        bool has_body = methods[i][0] == 'P';
        call = new_call(receiver.url);
        call->http.method = methods[i];
        call->http.body = has_body ? STR("{}") : (Str){0};
        start_call(call);
        const char *request = answer(connection, STR(OK_EMPTY));
        CHECK(str_starts_with(str_from(request), str_from(methods[i])));
        CHECK(str_ends_with(str_from(request), STR("{}")) == has_body);
        CHECK(!strstr(request, "Authorization") && !strstr(request, "Cookie"));
        CHECK_EQ(await(call, HTTP_ANSWERED).retry_after, 0);
    }
    stop_client();
}

TEST(a_large_body_is_sent_without_asking_first)
{
    Receiver receiver = start();
    size_t size = MIB(1) + 1;
    Call *call = new_call(receiver.url);
    call->http.body = (Str){memset(arena_alloc(arena, size), 'x', size), size};
    start_call(call);
    const char *request = answer(next_connection(receiver), STR(OK_EMPTY));
    CHECK(!strstr(request, "Expect"));
    CHECK(str_ends_with(str_from(request), call->http.body));
    await(call, HTTP_ANSWERED);
    stop_client();
}

TEST(a_redirect_is_reported_and_not_followed)
{
    Receiver receiver = start();
    HttpResponse response = call_answered_with(
        receiver, STR("HTTP/1.1 307 Moved\r\nLocation: /new\r\n\r\n"), HTTP_ANSWERED);
    CHECK_EQ(response.status, 307);
    CHECK_STR(response.location, "/new");
    CHECK_STR(response.redirect_url, arena_printf(arena, "%s/new", receiver.url).ptr);
    stop_client();
}

static Micros wait_asked_by(Receiver receiver, const char *value)
{
    Str text = arena_printf(arena, "HTTP/1.1 429 Slow\r\nRetry-After: %s\r\n\r\n", value);
    return call_answered_with(receiver, text, HTTP_ANSWERED).retry_after;
}

TEST(retry_after_is_seconds_or_a_date)
{
    Receiver receiver = start();
    char date[64];
    time_t in_an_hour = time(NULL) + 3600;
    strftime(date, sizeof date, "%a, %d %b %Y %T GMT", gmtime(&in_an_hour));
    assert_in_range(wait_asked_by(receiver, date), SECONDS(3500), SECONDS(3600));
    CHECK_EQ(wait_asked_by(receiver, "120"), SECONDS(120));
    CHECK(wait_asked_by(receiver, "999999999999999999") > HOURS(24));
    CHECK_EQ(wait_asked_by(receiver, "Sun, 06 Nov 1994 08:49:37 GMT"), 0);
    CHECK_EQ(wait_asked_by(receiver, "-5"), 0);
    CHECK_EQ(wait_asked_by(receiver, "soon"), 0);
    stop_client();
}

TEST(the_cap_applies_to_the_decoded_body)
{
    /* 29 bytes that decode to 1,000. */
    Str zipped = STR("HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: 29\r\n\r\n"
                     "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\x4b\x4c\x1c\x05\xa3"
                     "\x60\x14\x0c\x77\x00\x00\x03\xda\x38\x9a\xe8\x03\x00\x00");
    Receiver receiver = start();
    HttpResponse response = call_answered_with(receiver, zipped, HTTP_ANSWERED);
    CHECK_EQ(strspn(response.body.ptr, "a"), 1000);

    Call *call = new_call(receiver.url);
    call->http.max_response_bytes = 999;
    start_call(call);
    answer(next_connection(receiver), zipped);
    response = await(call, HTTP_ANSWERED);
    CHECK(response.body_too_large && response.body.len == 0);
    stop_client();
}

static void repeat_until_dropped(int connection, const char *text)
{
    while (send(connection, text, strlen(text), MSG_NOSIGNAL) > 0)
        continue;
}

TEST(an_endless_body_is_cut_off_and_is_still_an_answer)
{
    Receiver receiver = start();
    Call *call = post(receiver.url);
    int connection = next_connection(receiver);
    answer(connection, STR("HTTP/1.1 200 OK\r\n\r\n"));
    repeat_until_dropped(connection, "on and on and ");
    CHECK(await(call, HTTP_ANSWERED).body_too_large);
    stop_client();
}

TEST(endless_headers_are_not_an_answer)
{
    Receiver receiver = start();
    Call *call = post(receiver.url);
    int connection = next_connection(receiver);
    answer(connection, STR("HTTP/1.1 200 OK\r\n"));
    repeat_until_dropped(connection, "And: more\r\n");
    CHECK_MENTIONS(await(call, HTTP_PROTOCOL_ERROR).cause.ptr, "too large");
    stop_client();
}

TEST(a_status_stands_when_the_body_breaks_or_stalls)
{
    Receiver receiver = start();
    Str unfinished = STR("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf");
    CHECK_STR(call_answered_with(receiver, unfinished, HTTP_ANSWERED).body, "half");

    Call *call = new_call(receiver.url);
    call->http.timeout = SECONDS(1);
    start_call(call);
    answer(next_connection(receiver), unfinished);
    CHECK_STR(await(call, HTTP_ANSWERED).body, "half");
    stop_client();
}

TEST(what_is_not_a_whole_final_head_is_not_an_answer)
{
    Receiver receiver = start();
    call_answered_with(receiver, STR(""), HTTP_CONNECTION_RESET);
    call_answered_with(receiver, STR("HTTP/1.1 200 OK\r\nA: b\r\n"), HTTP_CONNECTION_RESET);
    call_answered_with(receiver, STR("HTTP/1.1 100 Continue\r\n\r\n"), HTTP_CONNECTION_RESET);
    call_answered_with(receiver, STR("\x01\xff nonsense\r\n\r\n"), HTTP_PROTOCOL_ERROR);
    CHECK(!is_readable(receiver.listener, 0)); /* None was sent again. */
    stop_client();
}

TEST(failures_to_connect_are_told_apart)
{
    Receiver receiver = start();
    await(post(absent_receiver().url), HTTP_CONNECTION_REFUSED);
    await(post("http://" UNRESOLVABLE), HTTP_DNS_ERROR);

    Call *call = post(arena_printf(arena, "https%s", receiver.url + strlen("http")).ptr);
    say(next_connection(receiver), STR(OK_EMPTY));
    await(call, HTTP_TLS_ERROR);

    CHECK_STR(await(post_impatiently(receiver.url), HTTP_TIMEOUT).cause, "no answer within 0.3 s");
    stop_client();
}

TEST(a_malformed_request_is_not_sent)
{
    Receiver receiver = start();
    await(post("ftp://127.0.0.1/"), HTTP_NETWORK_ERROR);
    Call *call = new_call(receiver.url);
    call->http.headers = &(StrPair){STR("X-Id"), STR("1\r\nX-Other: 2")};
    call->http.header_count = 1;
    await(start_call(call), HTTP_NETWORK_ERROR);
    CHECK(!is_readable(receiver.listener, 0));
    stop_client();
}

TEST(a_dead_kept_connection_costs_no_failure)
{
    Receiver receiver = start();
    int connection;
    warm_up(receiver, &connection, 1);
    for (int i = 0; i < 8; i++) {
        Call *call = post(receiver.url);
        hang_up_on_request(connection);
        connection = next_connection(receiver);
        CHECK_MENTIONS(answer(connection, STR(OK_EMPTY)), "\r\n\r\n{}");
        await(call, HTTP_ANSWERED);
    }
    stop_client();
}

TEST(the_second_try_is_on_a_fresh_connection_and_is_the_last)
{
    Receiver receiver = start();
    int kept[2];
    warm_up(receiver, kept, COUNT_OF(kept));
    Call *call = post(receiver.url);
    hang_up_on_request(first_readable(kept));
    hang_up_on_request(next_connection(receiver));
    await(call, HTTP_CONNECTION_RESET);

    char byte;
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        CHECK(recv(kept[i], &byte, 1, MSG_DONTWAIT) <= 0);
    CHECK(!is_readable(receiver.listener, 0));
    stop_client();
}

TEST(the_guard_stops_a_call_before_it_connects)
{
    start_client("127.0.0.2", "");
    Receiver receiver = new_receiver();
    const char *hosts[] = {"127.0.0.1", "localhost", "a.localhost", "0x7f.1", "[::ffff:7f00:1]"};
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        Str url = arena_printf(arena, "http://%s%s", hosts[i], strrchr(receiver.url, ':'));
        CHECK_MENTIONS(await(post(url.ptr), HTTP_ADDRESS_NOT_ALLOWED).cause.ptr,
                       "DESTINATIONS_PRIVATE_ADDRESS_ALLOWLIST");
    }
    CHECK(!is_readable(receiver.listener, 0));
    stop_client();
}

TEST(running_out_of_descriptors_is_not_the_receivers_fault)
{
    Receiver receiver = start();
    await(post(absent_receiver().url), HTTP_CONNECTION_REFUSED);
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){.rlim_cur = 3, .rlim_max = usual.rlim_max});
    Call *calls[] = {post(receiver.url), post("http://" UNRESOLVABLE)};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        waiter_wait(&calls[i]->waiter);
    setrlimit(RLIMIT_NOFILE, &usual);

    for (size_t i = 0; i < COUNT_OF(calls); i++)
        CHECK_EQ(calls[i]->http.response.outcome, HTTP_LOCAL_FAULT);
    call_answered_with(receiver, STR(OK_EMPTY), HTTP_ANSWERED);
    stop_client();
}

TEST(hanging_calls_hold_up_no_other_and_are_dropped_with_the_client)
{
    Receiver healthy = start();
    Receiver hanging = new_receiver();
    for (size_t i = 0; i < rig.options.max_connections + 10; i++)
        post(hanging.url);
    call_answered_with(healthy, STR(OK_EMPTY), HTTP_ANSWERED);
    stop_client();
}

static void free_and_send_again(Op *op)
{
    HttpCall *call = CONTAINER_OF(op, HttpCall, op);
    arena_release(call->arena);
    op->resume = on_call_done;
    http_client_send(rig.client, call);
}

TEST(a_resumed_call_may_free_its_arena_and_be_sent_again)
{
    Receiver receiver = start();
    Call *call = new_call(receiver.url);
    call->http.op.resume = free_and_send_again;
    start_call(call);
    int connection = next_connection(receiver);
    answer(connection, STR(OK_EMPTY));
    answer(connection, STR("HTTP/1.1 204 Again\r\n\r\n"));
    CHECK_EQ(await(call, HTTP_ANSWERED).status, 204);
    stop_client();
}
