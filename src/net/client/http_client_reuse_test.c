/* Which connection a call gets, and what becomes of it afterwards. */
#include "net/client/http_client_testing.h"

#include <netinet/tcp.h>

#define LARGE_BYTES MIB(32) /* More than the kernel's buffers hold. */

static Receiver start(void)
{
    start_client("localhost", "");
    return new_receiver();
}

/* Returns how many bytes came before the client closed it, or had sent the most that is wanted. */
static size_t read_at_most(int connection, size_t wanted)
{
    static char buffer[KIB(64)];
    size_t total = 0;
    for (ssize_t count = 1; count > 0 && total < wanted; total += MAX(count, 0)) {
        CHECK(is_readable(connection, PATIENCE_MS));
        count = read(connection, buffer, MIN(sizeof buffer, wanted - total));
    }
    return total;
}

static size_t read_to_the_end(int connection)
{
    return read_at_most(connection, SIZE_MAX);
}

/* Makes a call on a new connection, and returns that. */
static int call_afresh(Receiver receiver, const char *text, const char *body)
{
    Call *call = post(receiver.url);
    int connection = next_connection(receiver);
    answer(connection, str_from(text));
    HttpResponse response = await(call, HTTP_ANSWERED);
    CHECK_EQ(response.status, 200);
    CHECK_STR(response.body, body);
    return connection;
}

static void call_again(Receiver receiver, int connection)
{
    Call *call = post(receiver.url);
    answer(connection, STR(OK_EMPTY));
    CHECK_EQ(await(call, HTTP_ANSWERED).status, 200);
}

TEST(sloppy_answers_are_understood)
{
    static const char *const answers[] = {
        "HTTP/1.1 200 OK\nContent-Length: 2\n\nhi",
        "HTTP/1.1 200\r\nContent-Length: 2\r\n\r\nhi",
        "HTTP/1.1 200\nContent-Length: 2\n\nhi",
        "HTTP/1.1 200 \r\nOdd: \x01\x7f\xff\r\nEmpty:\r\nContent-Length: 2 \r\n\r\nhi",
        "HTTP/1.1 200 OK\r\nFolded: a\r\n b\r\nContent-Length: 2\r\n\r\nhi",
        "HTTP/1.0 200 OK\r\nConnection: Keep-Alive\r\nContent-Length: 2\r\n\r\nhi",
        "HTTP/1.1 103 Hint\r\nContent-Encoding: gzip\r\n\r\nHTTP/1.1 100 Go\r\n\r\n"
        "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi",
        "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
        "1 \r\nh\r\n1;a=b\r\ni\r\n0\r\nTrailing: 1\r\n\r\n",
    };
    start();
    for (size_t i = 0; i < COUNT_OF(answers); i++) {
        Receiver receiver = new_receiver();
        call_again(receiver, call_afresh(receiver, answers[i], "hi"));
    }
    stop_client();
}

TEST(a_connection_in_doubt_is_closed)
{
    static const char *const answers[] = {
        "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n",
        "HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n",
        "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\nHTTP/1.1 500 Surplus\r\n\r\n",
        "HTTP/1.1 200 OK\r\nContent-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        "HTTP/1.1 200 OK\r\nContent-Length: 0\r\nContent-Length: 0\r\n\r\n",
        "HTTP/1.1 200 OK\r\nNot a (name): 1\r\nConnection: close\r\nContent-Length: 0\r\n\r\n",
    };
    Receiver receiver = start();
    for (size_t i = 0; i < COUNT_OF(answers); i++)
        CHECK_EQ(read_to_the_end(call_afresh(receiver, answers[i], "")), 0);
    stop_client();
}

TEST(an_answer_may_come_a_byte_at_a_time)
{
    Receiver receiver = start();
    Call *call = post(receiver.url);
    int connection = next_connection(receiver);
    read_request(connection);
    setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    Str text = STR("HTTP/1.1 302 Go\r\nLocation: /there\r\nContent-Length: 2\r\n\r\nhi");
    for (size_t i = 0; i < text.len; i++) {
        say(connection, (Str){&text.ptr[i], 1});
        poll(NULL, 0, 1);
    }
    HttpResponse response = await(call, HTTP_ANSWERED);
    CHECK_STR(response.location, "/there");
    CHECK_STR(response.body, "hi");
    stop_client();
}

TEST(an_idle_connection_that_speaks_or_ends_is_closed)
{
    Receiver receiver = start();
    int connection = call_afresh(receiver, OK_EMPTY, "");
    say(connection, STR("HTTP/1.1 408 Idle\r\n\r\n"));
    CHECK_EQ(read_to_the_end(connection), 0);

    connection = call_afresh(receiver, OK_EMPTY, "");
    shutdown(connection, SHUT_WR);
    CHECK_EQ(read_to_the_end(connection), 0);
    stop_client();
}

TEST(the_longest_idle_connection_makes_room_for_a_new_one)
{
    Receiver first = start();
    Receiver second = new_receiver();
    int oldest = call_afresh(first, OK_EMPTY, "");
    int next_oldest = call_afresh(second, OK_EMPTY, "");
    for (size_t i = 2; i < rig.options.max_connections; i++)
        call_afresh(new_receiver(), OK_EMPTY, "");
    call_again(first, oldest);
    CHECK(!is_readable(next_oldest, 0));

    call_afresh(new_receiver(), OK_EMPTY, "");
    CHECK_EQ(read_to_the_end(next_oldest), 0);
    call_again(first, oldest);
    stop_client();
}

/* Returns the connection, from which only the head of the request has been read. */
static int answer_large_call_early(Call **call, const char *text)
{
    Receiver receiver = start();
    *call = new_call(receiver.url);
    (*call)->http.body = (Str){arena_zeroed(arena, LARGE_BYTES, 1), LARGE_BYTES};
    start_call(*call);
    int connection = next_connection(receiver);
    CHECK(is_readable(connection, PATIENCE_MS));
    char start_of_request[KIB(1)] = {0};
    CHECK(recv(connection, start_of_request, sizeof start_of_request - 1, MSG_PEEK) > 0);
    const char *end_of_head = strstr(start_of_request, "\r\n\r\n");
    CHECK(end_of_head);
    read_at_most(connection, end_of_head + 4 - start_of_request);
    say(connection, str_from(text));
    return connection;
}

TEST(an_early_refusal_stops_the_body)
{
    Call *call;
    int connection = answer_large_call_early(&call, "HTTP/1.1 413 No\r\nContent-Length: 0\r\n\r\n");
    CHECK_EQ(await(call, HTTP_ANSWERED).status, 413);
    CHECK(read_to_the_end(connection) < LARGE_BYTES);
    stop_client();
}

/* A client that has written it all before it sees the answer rightly keeps the connection open. */
TEST(an_early_acceptance_still_gets_the_whole_body)
{
    Call *call;
    int connection = answer_large_call_early(&call, OK_EMPTY);
    CHECK_EQ(read_at_most(connection, LARGE_BYTES), LARGE_BYTES);
    CHECK_EQ(await(call, HTTP_ANSWERED).status, 200);
    stop_client();
}

TEST(endless_framing_is_cut_off)
{
    Receiver receiver = start();
    Call *call = new_call(receiver.url);
    call->http.timeout = HOURS(1);
    start_call(call);
    int connection = next_connection(receiver);
    answer(connection, STR("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1;"));
    char *extension = memset(arena_alloc(arena, KIB(4)), 'x', KIB(4));
    size_t sent = 0;
    while (send(connection, extension, KIB(4), MSG_NOSIGNAL) > 0)
        CHECK((sent += KIB(4)) < LARGE_BYTES);
    CHECK_EQ(await(call, HTTP_ANSWERED).status, 200);
    stop_client();
}
