/* cluster.h: which node of a cluster to ask. No I/O.
 *
 * There is no table of slots. Commands go to the node that the last MOVED named, which is exact
 * while the keys share a hash tag and costs one more round trip when they do not. */
#pragma once

#include "redis/dial.h"
#include "redis/protocol.h"

typedef struct {
    Endpoint target;    /* Where the next command goes. */
    Endpoint known[32]; /* The seed comes first, and stays. */
    size_t known_count;
    size_t last_tried;
    Str host_override; /* Borrowed. */
} Cluster;

Cluster cluster_from_seed(Endpoint seed, Str host_override);
/* Replaces the known nodes with those in the target's reply to CLUSTER SLOTS. */
void cluster_learn(Cluster *cluster, RedisReply slots);
Endpoint cluster_primary(const Cluster *cluster, RedisReply range); /* Of one item of that reply. */
/* Gives up on the target, in favour of each known node in turn. */
void cluster_try_another(Cluster *cluster);
/* Where a MOVED or an ASK from that node points. False for any other reply. */
MUST_USE bool cluster_parse_redirect(const Cluster *cluster, const Endpoint *from, RedisReply reply,
                                     Endpoint *to);
