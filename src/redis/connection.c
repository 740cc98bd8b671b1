#include "redis/connection.h"

#include "base/buf.h"

#include <hiredis.h>

#define MAX_REPLY_BYTES MIB(16)
#define MAX_REPLY_ITEMS 65536
#define MAX_REPLY_DEPTH 16

/* hiredis writes and parses the protocol. Its own sockets are not used: their timeouts apply to
 * each system call, they cannot be interrupted, and its TLS does not check the server's name. */
struct Connection {
    Stream *stream;
    redisReader *reader;
    redisReplyObjectFunctions builders; /* hiredis's own, but for arrays. */
    void *(*build_any_array)(const redisReadTask *task, size_t count);
    bool is_too_deep;
};

/* hiredis nests without limit, and then frees by recursion. */
static void *build_array(const redisReadTask *task, size_t count)
{
    Connection *connection = task->privdata;
    connection->is_too_deep = connection->reader->ridx >= MAX_REPLY_DEPTH;
    return connection->is_too_deep ? NULL : connection->build_any_array(task, count);
}

Connection *connection_new(Stream *stream)
{
    Connection *connection = NEW(Connection);
    redisReader *reader = must(redisReaderCreate());
    *connection = (Connection){.stream = stream,
                               .reader = reader,
                               .builders = *reader->fn,
                               .build_any_array = reader->fn->createArray};
    connection->builders.createArray = build_array;
    reader->fn = &connection->builders;
    reader->privdata = connection;
    reader->maxelements = MAX_REPLY_ITEMS;
    return connection;
}

void connection_close(Connection *connection)
{
    if (!connection)
        return;
    stream_close(connection->stream);
    redisReaderFree(connection->reader);
    free(connection);
}

int connection_fd(const Connection *connection)
{
    return stream_fd(connection->stream);
}

static RedisReply copy_reply(Arena *arena, const redisReply *parsed)
{
    Str text = {parsed->str, parsed->len};
    switch (parsed->type) {
    case REDIS_REPLY_STRING:
    case REDIS_REPLY_STATUS:
        return (RedisReply){.kind = REPLY_TEXT, .text = arena_copy(arena, text)};
    case REDIS_REPLY_ERROR:
        return (RedisReply){.kind = REPLY_ERROR, .text = arena_copy(arena, text)};
    case REDIS_REPLY_INTEGER:
        return (RedisReply){.kind = REPLY_INTEGER, .integer = parsed->integer};
    case REDIS_REPLY_ARRAY: {
        RedisReply *items = ARENA_ARRAY(arena, RedisReply, parsed->elements);
        for (size_t i = 0; i < parsed->elements; i++)
            items[i] = copy_reply(arena, parsed->element[i]);
        return (RedisReply){.kind = REPLY_ARRAY, .items = items, .count = parsed->elements};
    }
    default:
        return (RedisReply){.kind = REPLY_NIL};
    }
}

bool connection_receive(Connection *connection, Deadline deadline, Arena *arena, RedisReply *reply,
                        Error *err)
{
    for (size_t total = 0; total <= MAX_REPLY_BYTES;) {
        void *parsed;
        if (redisReaderGetReply(connection->reader, &parsed) != REDIS_OK)
            return fail(err, ERR_UNAVAILABLE, "%s",
                        connection->is_too_deep ? "the reply is nested too deeply"
                                                : connection->reader->errstr);
        if (parsed) {
            *reply = copy_reply(arena, parsed);
            freeReplyObject(parsed);
            return true;
        }
        Str bytes;
        if (!stream_read(connection->stream, deadline, &bytes, err))
            return false;
        redisReaderFeed(connection->reader, bytes.ptr, bytes.len);
        total += bytes.len;
    }
    return fail(err, ERR_UNAVAILABLE, "the reply is too long");
}

static void add_command(Buf *requests, StrList command, Arena *arena)
{
    const char **words = ARENA_ARRAY(arena, const char *, command.count);
    size_t *lengths = ARENA_ARRAY(arena, size_t, command.count);
    for (size_t i = 0; i < command.count; i++) {
        words[i] = command.items[i].len ? command.items[i].ptr : "";
        lengths[i] = command.items[i].len;
    }
    char *request = NULL;
    long long length = redisFormatCommandArgv(&request, (int)command.count, words, lengths);
    buf_add(requests, (Str){must(request), length});
    redisFreeCommand(request);
}

bool connection_send(Connection *connection, const StrList *commands, size_t count,
                     Deadline deadline, Arena *arena, Error *err)
{
    Buf requests = {0};
    for (size_t i = 0; i < count; i++)
        add_command(&requests, commands[i], arena);
    bool sent = stream_write(connection->stream, buf_str(&requests), deadline, err);
    buf_free(&requests);
    return sent;
}

bool connection_call(Connection *connection, StrList command, Deadline deadline, Arena *arena,
                     RedisReply *reply, Error *err)
{
    return connection_send(connection, &command, 1, deadline, arena, err) &&
           connection_receive(connection, deadline, arena, reply, err);
}
