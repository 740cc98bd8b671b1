#include "redis/keyspace.h"

#include "redis/cluster.h"
#include "redis/login.h"

#include <openssl/ssl.h>
#include <stdio.h>
#include <unistd.h>

#define ROUND_TRIP_TIMEOUT SECONDS(30)
#define KEYS_PER_STEP "1000"

struct Keyspace {
    RedisOptions options;
    Arena arena;
    RedisClient *router; /* For what another node must answer. */
    SSL_CTX *tls;
    int interrupt;
    Endpoint *primaries;
    size_t primary_count, current;
    Connection *connection; /* To the current one, or NULL. */
};

static void add_primary(Keyspace *keyspace, Endpoint node)
{
    for (size_t i = 0; i < keyspace->primary_count; i++)
        if (endpoint_eq(&keyspace->primaries[i], &node))
            return;
    ARENA_APPEND(&keyspace->arena, keyspace->primaries, keyspace->primary_count, node);
}

/* It asks even a server that is said to be alone: one node of a cluster would answer a scan without
 * complaint, and with only its own keys. */
static bool find_primaries(Keyspace *keyspace, Error *err)
{
    const RedisOptions *options = &keyspace->options;
    Endpoint seed = endpoint_from(options->host, options->port);
    Cluster cluster = cluster_from_seed(seed, options->cluster_host_override);
    RedisReply slots;
    if (!redis_call(keyspace->router, REDIS_WORDS(STR("CLUSTER"), STR("SLOTS")), &keyspace->arena,
                    &slots, err) &&
        (options->cluster || slots.kind != REPLY_ERROR))
        return false;
    for (size_t i = 0; i < slots.count; i++)
        add_primary(keyspace, cluster_primary(&cluster, slots.items[i]));

    if (options->cluster)
        return keyspace->primary_count ||
               fail(err, ERR_UNAVAILABLE, "the Redis cluster has no slots");
    if (keyspace->primary_count > 1)
        return fail(err, ERR_INVALID, "Redis is a cluster; set REDIS_CLUSTER_ENABLED=true");
    keyspace->primaries = NULL;
    keyspace->primary_count = 0;
    add_primary(keyspace, seed);
    return true;
}

bool keyspace_open(RedisOptions options, Keyspace **out, Error *err)
{
    Keyspace *keyspace = NEW(Keyspace);
    keyspace->options = options;
    keyspace->router = redis_client_new(options);
    keyspace->tls = options.tls ? stream_tls_context(options.tls_verify) : NULL;
    keyspace->interrupt = deadline_new_interrupt();
    if (!find_primaries(keyspace, err)) {
        keyspace_close(keyspace);
        return false;
    }
    *out = keyspace;
    return true;
}

static void hang_up(Keyspace *keyspace)
{
    connection_close(keyspace->connection);
    keyspace->connection = NULL;
}

void keyspace_close(Keyspace *keyspace)
{
    if (!keyspace)
        return;
    hang_up(keyspace);
    close(keyspace->interrupt);
    SSL_CTX_free(keyspace->tls);
    redis_client_free(keyspace->router);
    arena_release(&keyspace->arena);
    free(keyspace);
}

static bool exchange(Keyspace *keyspace, const StrList *commands, size_t count, Arena *arena,
                     RedisReply *replies, Error *err)
{
    Deadline deadline = {clock_monotonic() + ROUND_TRIP_TIMEOUT, keyspace->interrupt};
    bool ok = (keyspace->connection || redis_login(&keyspace->options, keyspace->tls,
                                                   &keyspace->primaries[keyspace->current],
                                                   deadline, &keyspace->connection, err)) &&
              connection_send(keyspace->connection, commands, count, deadline, arena, err);
    for (size_t i = 0; ok && i < count; i++)
        ok = connection_receive(keyspace->connection, deadline, arena, &replies[i], err);
    if (!ok)
        hang_up(keyspace);
    return ok;
}

bool keyspace_read_all(Keyspace *keyspace, const StrList *commands, size_t count, Arena *arena,
                       RedisReply *replies, Error *err)
{
    RedisReply *items = ARENA_ARRAY(arena, RedisReply, count);
    *replies = (RedisReply){.kind = REPLY_ARRAY, .items = items, .count = count};
    bool may_have_been_closed = keyspace->connection != NULL;
    bool ok = exchange(keyspace, commands, count, arena, items, err) ||
              (may_have_been_closed && exchange(keyspace, commands, count, arena, items, err));
    for (size_t i = 0; ok && i < count; i++) {
        if (redis_redirects(items[i]) &&
            !redis_call(keyspace->router, commands[i], arena, &items[i], err))
            return false;
        ok = items[i].kind != REPLY_ERROR || redis_fail_with(err, items[i]);
    }
    const Endpoint *node = &keyspace->primaries[keyspace->current];
    return ok || fail_within(err, "Redis at %s:%d", node->host, node->port);
}

bool keyspace_read(Keyspace *keyspace, StrList command, Arena *arena, RedisReply *reply, Error *err)
{
    RedisReply replies;
    bool ok = keyspace_read_all(keyspace, &command, 1, arena, &replies, err);
    *reply = redis_item(replies, 0);
    return ok;
}

Str key_scan_cursor(const KeyScan *scan)
{
    return *scan->cursor ? str_from(scan->cursor) : STR("0");
}

bool key_scan_advance(KeyScan *scan, RedisReply reply)
{
    snprintf(scan->cursor, sizeof scan->cursor, "%.*s", STR_ARG(redis_item(reply, 0).text));
    return !str_eq(key_scan_cursor(scan), STR("0"));
}

bool keyspace_scan(Keyspace *keyspace, KeyScan *scan, Str pattern, Arena *arena, StrList *keys,
                   Error *err)
{
    if (keyspace->current != scan->node)
        hang_up(keyspace);
    keyspace->current = scan->node;
    RedisReply reply;
    if (!keyspace_read(keyspace,
                       REDIS_WORDS(STR("SCAN"), key_scan_cursor(scan), STR("MATCH"), pattern,
                                   STR("COUNT"), STR(KEYS_PER_STEP)),
                       arena, &reply, err))
        return false;

    RedisReply found = redis_item(reply, 1);
    *keys = (StrList){0};
    for (size_t i = 0; i < found.count; i++)
        ARENA_APPEND(arena, keys->items, keys->count, found.items[i].text);
    if (!key_scan_advance(scan, reply))
        scan->is_over = ++scan->node == keyspace->primary_count;
    return true;
}
