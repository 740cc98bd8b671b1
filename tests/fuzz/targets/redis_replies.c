/* What a Redis node sends, read as a redirection and as a cluster's slots. */
#include "target.h"

#include "redis/cluster.h"
#include "redis/connection.h"

FUZZ_SEEDS(STR_INIT("-MOVED 3999 10.0.0.2:6381\r\n"), STR_INIT("-ASK 1 ::1:7000\r\n"),
           STR_INIT("*1\r\n*4\r\n:0\r\n:16383\r\n*3\r\n$1\r\na\r\n:7000\r\n+id\r\n"
                    "*2\r\n$-1\r\n:7001\r\n"),
           STR_INIT("*1\r\n*1\r\n*1\r\n*1\r\n:1\r\n"));

/* These take the place of stream.c, so there is no socket. */
struct Stream {
    Str unread;
};

bool stream_read(Stream *stream, Deadline deadline, Str *bytes, Error *err)
{
    (void)deadline;
    if (!stream->unread.len)
        return fail(err, ERR_UNAVAILABLE, "the input has ended");
    *bytes = fuzz_take_piece(&stream->unread);
    return true;
}

bool stream_write(Stream *stream, Str bytes, Deadline deadline, Error *err)
{
    (void)stream, (void)bytes, (void)deadline;
    return fail(err, ERR_UNAVAILABLE, "nothing is written");
}

int stream_fd(const Stream *stream)
{
    (void)stream;
    return -1;
}

void stream_close(Stream *stream)
{
    (void)stream;
}

static bool can_be_dialled(const Endpoint *endpoint)
{
    return endpoint->host[0] && endpoint->port >= 1 && endpoint->port <= UINT16_MAX;
}

bool fuzz_target(Arena *arena, Str input)
{
    Stream stream = {input};
    Connection *connection = connection_new(&stream);
    RedisReply reply;
    Error err = {0};
    bool is_whole = connection_receive(connection, (Deadline){0}, arena, &reply, &err);
    connection_close(connection);
    if (!is_whole)
        return REFUSED(err);

    Endpoint seed = endpoint_from(STR("seed"), 6379), to;
    Cluster cluster = cluster_from_seed(seed, (Str){0});
    if (cluster_parse_redirect(&cluster, &seed, reply, &to))
        HOLDS(can_be_dialled(&to));
    cluster_learn(&cluster, reply);
    HOLDS(endpoint_eq(&cluster.known[0], &seed));
    for (size_t i = 0; i < cluster.known_count; i++)
        HOLDS(can_be_dialled(&cluster.known[i]));
    return true;
}
