#include "base/testing.h"
#include "redis/cluster.h"

static const char *text_of(Endpoint node)
{
    return arena_printf(arena, "%s %d", node.host, node.port).ptr;
}

static const char *redirect(const char *error, Str host_override)
{
    Endpoint seed = endpoint_from(STR("seed"), 1), to;
    Cluster cluster = cluster_from_seed(seed, host_override);
    RedisReply reply = {.kind = REPLY_ERROR, .text = str_from(error)};
    return cluster_parse_redirect(&cluster, &seed, reply, &to) ? text_of(to) : "nowhere";
}

TEST(redirects_name_a_node)
{
    assert_string_equal(redirect("MOVED 5 node:7000", STR("")), "node 7000");
    assert_string_equal(redirect("ASK 5 ::1:7000", STR("")), "::1 7000");
    assert_string_equal(redirect("MOVED 5 :7000", STR("")), "seed 7000");
    assert_string_equal(redirect("MOVED 5 node:7000", STR("tunnel")), "tunnel 7000");
    assert_string_equal(redirect("MOVED 5 node", STR("")), "nowhere");
    assert_string_equal(redirect("MOVED 5 node:70000", STR("")), "nowhere");
    assert_string_equal(redirect("ERR 5 node:7000", STR("")), "nowhere");
}

static RedisReply array_of(const RedisReply *items, size_t count)
{
    return (RedisReply){.kind = REPLY_ARRAY, .items = items, .count = count};
}

TEST(each_known_node_is_tried_in_turn_and_the_seed_is_kept)
{
    RedisReply primary[] = {{.text = STR("a")}, {.integer = 2}};
    RedisReply replica[] = {{.text = STR("b")}, {.integer = 3}};
    RedisReply range[] = {
        {.integer = 0}, {.integer = 9}, array_of(primary, 2), array_of(replica, 2)};
    RedisReply slots[] = {array_of(range, 4), array_of(range, 3)};
    Cluster cluster = cluster_from_seed(endpoint_from(STR("seed"), 1), STR(""));
    cluster_learn(&cluster, array_of(slots, 2));
    cluster_learn(&cluster, (RedisReply){.kind = REPLY_ERROR, .text = STR("NOPERM")});

    const char *expected[] = {"a 2", "b 3", "seed 1", "a 2"};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        cluster_try_another(&cluster);
        assert_string_equal(text_of(cluster.target), expected[i]);
    }
}

TEST(a_node_with_no_valid_port_is_passed_over)
{
    const int64_t ports[] = {0, -1, 65536, ((int64_t)1 << 32) + 7000};
    for (size_t i = 0; i < COUNT_OF(ports); i++) {
        RedisReply node[] = {{.text = STR("a")}, {.integer = ports[i]}};
        RedisReply range[] = {{.integer = 0}, {.integer = 9}, array_of(node, 2)};
        RedisReply slots = array_of(range, 3);
        Cluster cluster = cluster_from_seed(endpoint_from(STR("seed"), 1), STR(""));
        cluster_learn(&cluster, array_of(&slots, 1));
        CHECK_EQ(cluster.known_count, 1);
    }
}
