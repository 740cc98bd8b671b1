#include "redis/cluster.h"

#define FIRST_NODE 2 /* In a range of CLUSTER SLOTS, after its first and last slot. */

Cluster cluster_from_seed(Endpoint seed, Str host_override)
{
    return (Cluster){
        .target = seed, .known = {seed}, .known_count = 1, .host_override = host_override};
}

static bool is_port(int64_t number)
{
    return number >= 1 && number <= UINT16_MAX;
}

/* A node that gives no host means its own. */
static Endpoint locate(const Cluster *cluster, const Endpoint *speaker, Str host, int64_t port)
{
    if (cluster->host_override.len)
        host = cluster->host_override;
    bool has_host = host.len && host.ptr[0];
    return endpoint_from(has_host ? host : str_from(speaker->host), is_port(port) ? (int)port : 0);
}

static void remember(Cluster *cluster, Endpoint node)
{
    for (size_t i = 0; i < cluster->known_count; i++)
        if (endpoint_eq(&cluster->known[i], &node))
            return;
    if (node.port && cluster->known_count < COUNT_OF(cluster->known))
        cluster->known[cluster->known_count++] = node;
}

static Endpoint node_of(const Cluster *cluster, RedisReply node)
{
    return locate(cluster, &cluster->target, redis_item(node, 0).text, redis_item(node, 1).integer);
}

Endpoint cluster_primary(const Cluster *cluster, RedisReply range)
{
    return node_of(cluster, redis_item(range, FIRST_NODE));
}

void cluster_learn(Cluster *cluster, RedisReply slots)
{
    if (slots.count)
        cluster->known_count = 1;
    for (size_t i = 0; i < slots.count; i++)
        for (size_t j = FIRST_NODE; j < slots.items[i].count; j++)
            remember(cluster, node_of(cluster, slots.items[i].items[j]));
}

void cluster_try_another(Cluster *cluster)
{
    Endpoint failed_node = cluster->target;
    for (size_t i = 0; i < cluster->known_count && endpoint_eq(&cluster->target, &failed_node);
         i++) {
        cluster->last_tried = (cluster->last_tried + 1) % cluster->known_count;
        cluster->target = cluster->known[cluster->last_tried];
    }
}

bool cluster_parse_redirect(const Cluster *cluster, const Endpoint *from, RedisReply reply,
                            Endpoint *to)
{
    if (!redis_redirects(reply))
        return false;
    /* "MOVED slot host:port", where an IPv6 host has colons and no brackets. */
    const char *host = strrchr(reply.text.ptr, ' ') + 1, *colon = strrchr(host, ':');
    int64_t port;
    if (!colon || !str_to_int(str_from(colon + 1), &port) || !is_port(port))
        return false;
    *to = locate(cluster, from, (Str){host, colon - host}, port);
    return true;
}
