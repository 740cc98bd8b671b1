/* The test plays the broker and the proxies. Proxies that speak TLS are tested end to end. */
#include "net/client/http_client_testing.h"
#include "net/client/tunnel.h"

#define ESTABLISHED STR("HTTP/1.1 200 OK\r\n\r\n")

static struct {
    Dialer dialer;
    TunnelOptions options;
    Tunnel *tunnel;
    Waiter waiter;
    int fd;
    const HttpResponse *failure;
} trial;

static void on_done(void *owner, int fd, const HttpResponse *failure)
{
    (void)owner;
    trial.fd = fd;
    trial.failure = failure;
    op_complete(&trial.waiter.op);
}

static void open_on_loop(void *unused)
{
    (void)unused;
    trial.dialer = dialer_new(rig.loop, rig.options.guard, STR("Test/1"));
    trial.tunnel = tunnel_open(&trial.dialer, trial.options);
}

static void free_on_loop(void *unused)
{
    (void)unused;
    tunnel_free(trial.tunnel);
    dialer_free(&trial.dialer);
}

static int port_of(Receiver receiver)
{
    return (int)strtol(strrchr(receiver.url, ':') + 1, NULL, 10);
}

static void open_tunnel(const char *host, int port, const char *proxies, Micros timeout)
{
    Error err = {0};
    trial.options = (TunnelOptions){str_from(host), port, .timeout = timeout, .done = on_done};
    CHECK(proxy_chain_parse(arena, str_from(proxies), &trial.options.proxies, &err));
    waiter_op(&trial.waiter);
    loop_call(rig.loop, open_on_loop, NULL);
}

static void expect_socket_to(int peer)
{
    waiter_wait(&trial.waiter);
    int fd = close_at_the_end(trial.fd);
    say(fd, STR("ping\r\n\r\n"));
    assert_string_equal(answer(peer, STR("pong\r\n\r\n")), "ping\r\n\r\n");
    assert_string_equal(read_request(fd), "pong\r\n\r\n");
    loop_call(rig.loop, free_on_loop, NULL);
}

static void expect_failure(HttpOutcome outcome)
{
    waiter_wait(&trial.waiter);
    CHECK_EQ(trial.fd, -1);
    CHECK_STR(http_outcome_code(trial.failure->outcome), http_outcome_code(outcome).ptr);
    loop_call(rig.loop, free_on_loop, NULL);
}

TEST(with_no_proxy_it_leads_straight_to_an_allowed_address)
{
    start_client("127.0.0.1", "");
    Receiver broker = new_receiver();
    open_tunnel("127.0.0.1", port_of(broker), "", MILLIS(PATIENCE_MS));
    expect_socket_to(next_connection(broker));
    stop_client();
}

TEST(every_proxy_is_asked_to_connect_to_the_next)
{
    start_client("::1", "");
    Receiver proxy = new_receiver();
    const char *chain = arena_printf(arena, "%s http://a:b@127.0.0.3:3128", proxy.url).ptr;
    open_tunnel("::1", 80, chain, MILLIS(PATIENCE_MS));
    int peer = next_connection(proxy);
    CHECK_MENTIONS(answer(peer, ESTABLISHED), "CONNECT 127.0.0.3:3128 HTTP/1.1");
    const char *second = answer(peer, ESTABLISHED);
    CHECK_MENTIONS(second, "CONNECT [::1]:80 HTTP/1.1");
    CHECK_MENTIONS(second, "Proxy-Authorization: Basic YTpi\r\n");
    expect_socket_to(peer);
    stop_client();
}

TEST(the_guard_applies_with_and_without_a_proxy)
{
    start_client("127.0.0.2", "");
    Receiver listener = new_receiver();
    open_tunnel("localhost", port_of(listener), "", MILLIS(PATIENCE_MS));
    expect_failure(HTTP_ADDRESS_NOT_ALLOWED);
    open_tunnel("127.0.0.1", port_of(listener), listener.url, MILLIS(PATIENCE_MS));
    expect_failure(HTTP_ADDRESS_NOT_ALLOWED);
    CHECK(!is_readable(listener.listener, 0));
    stop_client();
}

TEST(a_host_is_nothing_but_a_host)
{
    start_client("127.0.0.1", "");
    Receiver proxy = new_receiver();
    const char *hosts[] = {"", "127.0.0.1\r\nA: b", "a@127.0.0.1", "127.0.0.1/", "127.0.0.1:1"};
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        open_tunnel(hosts[i], port_of(proxy), proxy.url, MILLIS(PATIENCE_MS));
        expect_failure(HTTP_DNS_ERROR);
    }
    CHECK(!is_readable(proxy.listener, 0));
    stop_client();
}

TEST(a_proxy_that_is_down_is_our_fault_and_a_silent_target_is_not)
{
    start_client("127.0.0.2", "");
    open_tunnel("127.0.0.2", 5672, absent_receiver().url, MILLIS(PATIENCE_MS));
    expect_failure(HTTP_LOCAL_FAULT);
    open_tunnel("127.0.0.2", 5672, new_receiver().url, SECONDS(1));
    expect_failure(HTTP_TIMEOUT);
    stop_client();
}
