/* connection.h: commands and replies on one connection to one Redis node.
 * Threads: one at a time. An error reply is a reply; after a failure, close the connection. */
#pragma once

#include "redis/protocol.h"
#include "redis/stream.h"

typedef struct Connection Connection;

Connection *connection_new(Stream *stream);    /* Takes the stream. */
void connection_close(Connection *connection); /* NULL is fine. */
int connection_fd(const Connection *connection);

MUST_USE bool connection_call(Connection *connection, StrList command, Deadline deadline,
                              Arena *arena, RedisReply *reply, Error *err);
/* In one write. Each has a reply to be received. */
MUST_USE bool connection_send(Connection *connection, const StrList *commands, size_t count,
                              Deadline deadline, Arena *arena, Error *err);
/* For those, and for replies that come unasked. ERR_TIMEOUT leaves the connection usable. */
MUST_USE bool connection_receive(Connection *connection, Deadline deadline, Arena *arena,
                                 RedisReply *reply, Error *err);
