#include "redis/fixture.h"

TEST(any_bytes_of_any_length_make_the_round_trip)
{
    Server server = server_start("");
    char *bytes = arena_alloc(arena, MIB(8));
    for (size_t i = 0; i < MIB(8); i++)
        bytes[i] = (char)(i % 251);
    Str values[] = {{0}, {bytes, MIB(8)}};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        RedisReply reply;
        CHECK(redis_call(server.admin, REDIS_WORDS(STR("ECHO"), values[i]), arena, &reply,
                         &(Error){0}));
        CHECK(reply.kind == REPLY_TEXT && str_eq(reply.text, values[i]));
    }
    server_kill(&server);
}

TEST(a_script_is_sent_only_when_the_server_lacks_it)
{
    Server server = server_start("");
    for (int i = 1; i <= 3; i++) {
        RedisReply reply;
        CHECK(redis_run_script(server.admin, STR("return redis.call('INCRBY', KEYS[1], ARGV[1])"),
                               REDIS_WORDS(STR("count")), REDIS_WORDS(STR("2")), arena, &reply,
                               &(Error){0}));
        CHECK_EQ(reply.integer, 2 * i);
    }
    CHECK_EQ(server_calls(&server, "eval"), 1);
    server_kill(&server);
}

TEST(a_reply_nests_to_sixteen_levels_and_no_further)
{
    Server server = server_start("");
    Str nest = STR("local t = 1 for i = 1, ARGV[1] do t = {t} end return t");
    RedisReply reply;
    Error err = {0};
    CHECK(redis_call(server.admin, REDIS_WORDS(STR("EVAL"), nest, STR("0"), STR("16")), arena,
                     &reply, &err));
    CHECK(!redis_call(server.admin, REDIS_WORDS(STR("EVAL"), nest, STR("0"), STR("17")), arena,
                      &reply, &err));
    CHECK_MENTIONS(err.message, "nested too deeply");
    CHECK_STR(ask(server.admin, "ECHO next").text, "next");
    server_kill(&server);
}

static bool is_received(RedisClient *client, const char *script, size_t amount, Error *err)
{
    RedisReply reply;
    StrList command =
        REDIS_WORDS(STR("EVAL"), str_from(script), STR("0"), arena_printf(arena, "%zu", amount));
    return redis_call(client, command, arena, &reply, err);
}

TEST(a_reply_has_at_most_65536_items_and_about_16_mib)
{
    Server server = server_start("");
    const char *items = "local t = {} for i = 1, ARGV[1] do t[i] = 1 end return t";
    const char *bytes = "redis.call('SETRANGE', 'k', ARGV[1], 'x') return redis.call('GET', 'k')";
    Error err = {0};
    CHECK(is_received(server.admin, items, 65536, &err));
    CHECK(!is_received(server.admin, items, 65537, &err));
    CHECK(is_received(server.admin, bytes, MIB(16) - KIB(1), &err));
    CHECK(!is_received(server.admin, bytes, MIB(16), &err));
    CHECK_MENTIONS(err.message, "too long");
    server_kill(&server);
}

TEST(five_redirects_are_followed_and_no_more)
{
    Server server = server_start("");
    RedisOptions options = server_options(&server);
    options.cluster = true;
    RedisClient *client = redis_client_new(options);
    const char *script =
        arena_printf(arena,
                     "if redis.call('INCR', ARGV[1]) > 0 + ARGV[1] then return 1 end"
                     " return {err = 'MOVED 1 127.0.0.1:%d'}",
                     server.port)
            .ptr;
    Error err = {0};
    CHECK(is_received(client, script, 5, &err));
    CHECK(!is_received(client, script, 6, &err));
    CHECK_MENTIONS(err.message, "too many redirects");
    redis_client_free(client);
    server_kill(&server);
}

TEST(an_error_reply_fails_the_call_and_keeps_the_connection)
{
    Server server = server_start("");
    uint64_t connections = redis_client_connection_count(server.admin);
    RedisReply reply;
    Error err = {0};
    CHECK(!try_command(server.admin, "INCRBY count many", &reply, &err));
    CHECK(redis_said(reply, "ERR "));
    CHECK_MENTIONS(err.message, "not an integer");
    CHECK_EQ(ask(server.admin, "INCR count").integer, 1);
    CHECK_EQ(redis_client_connection_count(server.admin), connections);
    server_kill(&server);
}

TEST(a_command_that_timed_out_is_not_repeated_and_its_reply_is_not_mistaken)
{
    Server server = server_start("");
    server_freeze(&server);
    RedisReply reply;
    Error err = {0};
    CHECK(!try_command(server.admin, "INCR count", &reply, &err));
    CHECK_EQ(err.kind, ERR_TIMEOUT);
    server_thaw(&server);
    CHECK_STR(ask(server.admin, "ECHO next").text, "next");
    CHECK_STR(ask(server.admin, "GET count").text, "1");
    server_kill(&server);
}

TEST(a_subscription_yields_its_messages_and_then_its_end)
{
    Server server = server_start("");
    RedisClient *client = redis_client_new(server_options(&server));
    Str message;
    Error err = {0};
    CHECK(redis_subscribe(client, STR("news"), &err));
    CHECK(redis_next_message(client, arena, &message, &err) && !message.ptr);
    ask(server.admin, "PUBLISH news hello");
    EVENTUALLY(redis_next_message(client, arena, &message, &err) && message.ptr);
    CHECK_STR(message, "hello");

    server_kill(&server);
    EVENTUALLY(!redis_next_message(client, arena, &message, &err));
    CHECK(redis_error_is_transient(&err));
    CHECK_EQ(redis_subscription_fd(client), -1);
    redis_client_free(client);
}
