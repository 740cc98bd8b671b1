#include "redis/login.h"

bool redis_fail_with(Error *err, RedisReply reply)
{
    if (redis_said(reply, "NOAUTH"))
        return fail(err, ERR_UNAUTHORIZED, "it wants a password; set REDIS_PASSWORD");
    if (redis_said(reply, "NOPERM"))
        return fail(err, ERR_FORBIDDEN, "the ACL of REDIS_USERNAME is too strict: %.*s",
                    STR_ARG(reply.text));
    if (redis_redirects(reply))
        return fail(err, ERR_INVALID, "it is part of a cluster; set REDIS_CLUSTER_ENABLED=true");
    return fail(err, ERR_UNAVAILABLE, "%.*s", STR_ARG(reply.text));
}

static bool authenticate(Connection *connection, const RedisOptions *options, Deadline deadline,
                         Arena *arena, Error *err)
{
    if (!options->username.len && !options->password.len)
        return true;
    StrList command = options->username.len
                          ? REDIS_WORDS(STR("AUTH"), options->username, options->password)
                          : REDIS_WORDS(STR("AUTH"), options->password);
    RedisReply reply;
    if (!connection_call(connection, command, deadline, arena, &reply, err))
        return false;
    if (redis_objects(reply))
        return fail(err, ERR_UNAUTHORIZED, "it does not accept %sREDIS_PASSWORD",
                    options->username.len ? "REDIS_USERNAME with " : "");
    return reply.kind != REPLY_ERROR || fail(err, ERR_UNAVAILABLE, "it is not taking clients now");
}

static bool select_database(Connection *connection, int database, Deadline deadline, Arena *arena,
                            Error *err)
{
    if (database == 0)
        return true;
    StrList command = REDIS_WORDS(STR("SELECT"), arena_printf(arena, "%d", database));
    RedisReply reply;
    if (!connection_call(connection, command, deadline, arena, &reply, err))
        return false;
    if (redis_objects(reply))
        return fail(err, ERR_INVALID, "it does not accept REDIS_DATABASE: %.*s",
                    STR_ARG(reply.text));
    return reply.kind != REPLY_ERROR || redis_fail_with(err, reply);
}

bool redis_login(const RedisOptions *options, SSL_CTX *tls, const Endpoint *node, Deadline deadline,
                 Connection **out, Error *err)
{
    Stream *stream;
    if (!stream_open(node, tls, options->host.ptr, deadline, &stream, err))
        return false;
    Connection *connection = connection_new(stream);
    Arena arena = {0};
    bool ok = authenticate(connection, options, deadline, &arena, err) &&
              select_database(connection, options->database, deadline, &arena, err);
    arena_release(&arena);
    if (ok)
        *out = connection;
    else
        connection_close(connection);
    return ok;
}
