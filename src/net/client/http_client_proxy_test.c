/* The test plays the proxy, so nothing ever connects to a target. */
#include "net/client/http_client_testing.h"

#define TARGET_HOST "127.0.0.2"
#define PLAIN_TARGET "http://" TARGET_HOST "/hook"
#define SECURE_TARGET "https://" TARGET_HOST "/hook"
#define FLAGGED(flags) "HTTP/1.1 503 No\r\nx-envoy-response-flags: " flags "\r\n\r\n"

/* The guard allows the target, and not the proxy's own address. */
static Receiver start_behind(Receiver proxy)
{
    const char *authority = proxy.url + strlen("http://");
    start_client(TARGET_HOST, arena_printf(arena, "http://user:hunter2@%s", authority).ptr);
    return proxy;
}

static HttpResponse call_through(Receiver proxy, const char *url, Str text, HttpOutcome expected)
{
    Call *call = post(url);
    int connection = next_connection(proxy);
    CHECK_MENTIONS(answer(connection, text), "Proxy-Authorization: Basic dXNlcjpodW50ZXIy\r\n");
    shutdown(connection, SHUT_WR);
    return await(call, expected);
}

TEST(a_plain_request_is_forwarded_whatever_the_environment_says)
{
    setenv("no_proxy", "*", true);
    Receiver proxy = start_behind(new_receiver());
    Call *call = post(PLAIN_TARGET);
    CHECK_MENTIONS(answer(next_connection(proxy), STR(OK_EMPTY)), "POST " PLAIN_TARGET " HTTP/1.1");
    CHECK_EQ(await(call, HTTP_ANSWERED).status, 200);
    stop_client();
    unsetenv("no_proxy");
}

TEST(the_target_is_judged_before_the_proxy_hears_of_it)
{
    Receiver proxy = start_behind(new_receiver());
    for (int round = 0; round < 2; round++) { /* The second finds the verdicts remembered. */
        await(post("http://127.0.0.3/"), HTTP_ADDRESS_NOT_ALLOWED);
        await(post("https://app.localhost/"), HTTP_ADDRESS_NOT_ALLOWED);
        await(post(proxy.url), HTTP_ADDRESS_NOT_ALLOWED);
        CHECK_MENTIONS(await(post("http://" UNRESOLVABLE), HTTP_DNS_ERROR).cause.ptr,
                       "DESTINATIONS_BLOCK_PRIVATE_ADDRESSES");
    }
    CHECK(!is_readable(proxy.listener, 0));
    stop_client();
}

TEST(a_proxy_that_is_down_is_our_fault)
{
    start_behind(absent_receiver());
    CHECK(!strstr(await(post(PLAIN_TARGET), HTTP_LOCAL_FAULT).cause.ptr, "hunter2"));
    await(post(SECURE_TARGET), HTTP_LOCAL_FAULT);
    stop_client();

    start_client(TARGET_HOST, "http://" UNRESOLVABLE);
    await(post(SECURE_TARGET), HTTP_LOCAL_FAULT);
    stop_client();
}

TEST(a_refused_tunnel_is_our_fault_only_if_the_password_is)
{
    Receiver proxy = start_behind(new_receiver());
    call_through(proxy, SECURE_TARGET, STR("HTTP/1.1 407 Who\r\n\r\n"), HTTP_LOCAL_FAULT);
    call_through(proxy, SECURE_TARGET, STR("HTTP/1.1 401 Who\r\n\r\n"), HTTP_LOCAL_FAULT);
    HttpResponse response =
        call_through(proxy, SECURE_TARGET, STR("HTTP/1.1 403 No\r\n\r\n"), HTTP_CONNECTION_REFUSED);
    CHECK_MENTIONS(response.cause.ptr, "403");
    stop_client();
}

TEST(a_tunnel_that_leads_nowhere_is_the_receivers_fault)
{
    Receiver proxy = start_behind(new_receiver());
    call_through(proxy, SECURE_TARGET, STR("HTTP/1.1 200 Open\r\n\r\n"), HTTP_TLS_ERROR);
    await(post_impatiently(SECURE_TARGET), HTTP_TIMEOUT);
    stop_client();
}

/* Returns the connection, on which the test goes on to play each proxy in turn. */
static int call_through_chain(const char *url, Call **call)
{
    Receiver nearest = new_receiver();
    Str chain = arena_printf(arena, "http://a:1@%s http://b:2@second.invalid:3128",
                             nearest.url + strlen("http://"));
    start_client(TARGET_HOST, chain.ptr);
    *call = post(url);
    int connection = next_connection(nearest);
    CHECK_STR(str_from(read_request(connection)),
              "CONNECT second.invalid:3128 HTTP/1.1\r\nHost: second.invalid:3128\r\n"
              "Proxy-Authorization: Basic YTox\r\nUser-Agent: Test/1\r\n\r\n");
    return connection;
}

TEST(the_last_proxy_of_a_chain_forwards_a_plain_request)
{
    Call *call;
    int connection = call_through_chain(PLAIN_TARGET, &call);
    say(connection, STR("HTTP/1.1 200 Open\r\n\r\n"));
    const char *request = answer(connection, STR(OK_EMPTY));
    CHECK_MENTIONS(request, "POST " PLAIN_TARGET " HTTP/1.1");
    CHECK_MENTIONS(request, "Proxy-Authorization: Basic Yjoy\r\n");
    CHECK_EQ(await(call, HTTP_ANSWERED).status, 200);
    stop_client();
}

TEST(only_the_last_step_of_a_chain_can_be_the_receivers_fault)
{
    Call *call;
    say(call_through_chain(SECURE_TARGET, &call), STR(FLAGGED("UF")));
    CHECK_MENTIONS(await(call, HTTP_LOCAL_FAULT).cause.ptr, "cannot reach the proxy");
    stop_client();

    int connection = call_through_chain(SECURE_TARGET, &call);
    say(connection, STR("HTTP/1.1 200 Open\r\n\r\n"));
    CHECK_MENTIONS(answer(connection, STR(FLAGGED("UF"))), "CONNECT " TARGET_HOST ":443 ");
    await(call, HTTP_CONNECTION_REFUSED);
    stop_client();
}

TEST(envoy_flags_say_what_went_wrong)
{
    Receiver proxy = start_behind(new_receiver());
    call_through(proxy, SECURE_TARGET, STR(FLAGGED("DF")), HTTP_DNS_ERROR);
    call_through(proxy, SECURE_TARGET, STR(FLAGGED("-")), HTTP_CONNECTION_REFUSED);
    call_through(proxy, PLAIN_TARGET, STR(FLAGGED("URX,UT")), HTTP_TIMEOUT);
    call_through(proxy, PLAIN_TARGET, STR(FLAGGED("NEW")), HTTP_NETWORK_ERROR);
    call_through(proxy, PLAIN_TARGET, STR(FLAGGED("-")), HTTP_ANSWERED);
    stop_client();
}

TEST(envoy_flags_mean_nothing_without_a_proxy)
{
    start_client("localhost", "");
    Receiver receiver = new_receiver();
    Call *call = post(receiver.url);
    int connection = next_connection(receiver);
    answer(connection, STR(FLAGGED("UF")));
    shutdown(connection, SHUT_WR);
    CHECK_EQ(await(call, HTTP_ANSWERED).status, 503);
    stop_client();
}
