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

static void add_primary(Keyspace *self, Endpoint node)
{
    for (size_t i = 0; i < self->primary_count; i++)
        if (endpoint_eq(&self->primaries[i], &node))
            return;
    ARENA_APPEND(&self->arena, self->primaries, self->primary_count, node);
}

/* It asks even a server that is said to be alone: one node of a cluster would answer a scan without
 * complaint, and with only its own keys. */
static bool find_primaries(Keyspace *self, Error *err)
{
    const RedisOptions *options = &self->options;
    Endpoint seed = endpoint_from(options->host, options->port);
    Cluster cluster = cluster_from_seed(seed, options->cluster_host_override);
    RedisReply slots;
    if (!redis_call(self->router, REDIS_WORDS(STR("CLUSTER"), STR("SLOTS")), &self->arena, &slots,
                    err) &&
        (options->cluster || slots.kind != REPLY_ERROR))
        return false;
    for (size_t i = 0; i < slots.count; i++)
        add_primary(self, cluster_primary(&cluster, slots.items[i]));

    if (options->cluster)
        return self->primary_count || fail(err, ERR_UNAVAILABLE, "the Redis cluster has no slots");
    if (self->primary_count > 1)
        return fail(err, ERR_INVALID, "Redis is a cluster; set REDIS_CLUSTER_ENABLED=true");
    self->primaries = NULL;
    self->primary_count = 0;
    add_primary(self, seed);
    return true;
}

bool keyspace_open(RedisOptions options, Keyspace **out, Error *err)
{
    Keyspace *self = NEW(Keyspace);
    self->options = options;
    self->router = redis_client_new(options);
    self->tls = options.tls ? stream_tls_context(options.tls_verify) : NULL;
    self->interrupt = deadline_new_interrupt();
    if (!find_primaries(self, err)) {
        keyspace_close(self);
        return false;
    }
    *out = self;
    return true;
}

static void hang_up(Keyspace *self)
{
    connection_close(self->connection);
    self->connection = NULL;
}

void keyspace_close(Keyspace *self)
{
    if (!self)
        return;
    hang_up(self);
    close(self->interrupt);
    SSL_CTX_free(self->tls);
    redis_client_free(self->router);
    arena_release(&self->arena);
    free(self);
}

static bool exchange(Keyspace *self, const StrList *commands, size_t count, Arena *arena,
                     RedisReply *replies, Error *err)
{
    Deadline deadline = {clock_monotonic() + ROUND_TRIP_TIMEOUT, self->interrupt};
    bool ok =
        (self->connection || redis_login(&self->options, self->tls, &self->primaries[self->current],
                                         deadline, &self->connection, err)) &&
        connection_send(self->connection, commands, count, deadline, arena, err);
    for (size_t i = 0; ok && i < count; i++)
        ok = connection_receive(self->connection, deadline, arena, &replies[i], err);
    if (!ok)
        hang_up(self);
    return ok;
}

static bool is_redirect(RedisReply reply)
{
    return redis_said(reply, "MOVED ") || redis_said(reply, "ASK ");
}

bool keyspace_read_all(Keyspace *self, const StrList *commands, size_t count, Arena *arena,
                       RedisReply *replies, Error *err)
{
    RedisReply *items = ARENA_ARRAY(arena, RedisReply, count);
    *replies = (RedisReply){.kind = REPLY_ARRAY, .items = items, .count = count};
    bool may_have_been_closed = self->connection != NULL;
    bool ok = exchange(self, commands, count, arena, items, err) ||
              (may_have_been_closed && exchange(self, commands, count, arena, items, err));
    for (size_t i = 0; ok && i < count; i++) {
        if (is_redirect(items[i]) && !redis_call(self->router, commands[i], arena, &items[i], err))
            return false;
        ok = items[i].kind != REPLY_ERROR || redis_fail_with(err, items[i]);
    }
    const Endpoint *node = &self->primaries[self->current];
    return ok || fail_within(err, "Redis at %s:%d", node->host, node->port);
}

bool keyspace_read(Keyspace *self, StrList command, Arena *arena, RedisReply *reply, Error *err)
{
    RedisReply replies;
    bool ok = keyspace_read_all(self, &command, 1, arena, &replies, err);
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

bool keyspace_scan(Keyspace *self, KeyScan *scan, Str pattern, Arena *arena, StrList *keys,
                   Error *err)
{
    if (self->current != scan->node)
        hang_up(self);
    self->current = scan->node;
    RedisReply reply;
    if (!keyspace_read(self,
                       REDIS_WORDS(STR("SCAN"), key_scan_cursor(scan), STR("MATCH"), pattern,
                                   STR("COUNT"), STR(KEYS_PER_STEP)),
                       arena, &reply, err))
        return false;

    RedisReply found = redis_item(reply, 1);
    *keys = (StrList){0};
    for (size_t i = 0; i < found.count; i++)
        ARENA_APPEND(arena, keys->items, keys->count, found.items[i].text);
    if (!key_scan_advance(scan, reply))
        scan->is_over = ++scan->node == self->primary_count;
    return true;
}
