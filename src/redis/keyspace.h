/* keyspace.h: reads a great many keys, from a lone server or from every primary of a cluster.
 * Only for commands that change nothing, since one may be sent twice.
 * Threads: one at a time, which must ignore or block SIGPIPE. Replies go in the caller's arena. */
#pragma once

#include "redis/client.h"

typedef struct Keyspace Keyspace;

/* Borrows the options' text. */
MUST_USE bool keyspace_open(RedisOptions options, Keyspace **out, Error *err);
void keyspace_close(Keyspace *keyspace); /* NULL is fine. */

/* Starts zeroed. */
typedef struct {
    size_t node;
    char cursor[24];
    bool is_over;
} KeyScan;

/* For ZSCAN and the like. The second takes the reply, and is false if that was the last. */
Str key_scan_cursor(const KeyScan *scan);
bool key_scan_advance(KeyScan *scan, RedisReply reply);

/* Gives some more of the keys that match, perhaps none. A key may come more than once. */
MUST_USE bool keyspace_scan(Keyspace *keyspace, KeyScan *scan, Str pattern, Arena *arena,
                            StrList *keys, Error *err);

/* Gives an array with the reply to each. It takes one round trip if their keys are on the node that
 * was scanned last. An error reply is a failure, and is left in its place. */
MUST_USE bool keyspace_read_all(Keyspace *keyspace, const StrList *commands, size_t count,
                                Arena *arena, RedisReply *replies, Error *err);
MUST_USE bool keyspace_read(Keyspace *keyspace, StrList command, Arena *arena, RedisReply *reply,
                            Error *err);
