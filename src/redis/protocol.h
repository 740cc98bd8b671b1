/* protocol.h: commands and replies. A reply lives in an arena, where its text ends in a NUL. */
#pragma once

#include "base/str.h"

/* A command and its arguments, from Str values. */
#define REDIS_WORDS(...) ((StrList){(Str[]){__VA_ARGS__}, COUNT_OF(((Str[]){__VA_ARGS__}))})

typedef enum { REPLY_NIL, REPLY_TEXT, REPLY_INTEGER, REPLY_ARRAY, REPLY_ERROR } RedisReplyKind;

/* The fields that its kind does not use are zero. */
typedef struct RedisReply {
    RedisReplyKind kind;
    Str text;
    int64_t integer;
    const struct RedisReply *items;
    size_t count;
} RedisReply;

/* Nil if there is none, so that a reply of the wrong shape is safe to take apart. */
static inline RedisReply redis_item(RedisReply array, size_t index)
{
    return index < array.count ? array.items[index] : (RedisReply){0};
}

/* Whether it is an error that begins with those words. */
static inline bool redis_said(RedisReply reply, const char *words)
{
    return reply.kind == REPLY_ERROR && str_starts_with(reply.text, str_from(words));
}

/* Whether it is a cluster's MOVED or ASK. */
static inline bool redis_redirects(RedisReply reply)
{
    return redis_said(reply, "MOVED ") || redis_said(reply, "ASK ");
}

/* Whether it is an error about the command itself, rather than about the state of the server. A
 * server that is full says so in answer to whatever comes first. */
static inline bool redis_objects(RedisReply reply)
{
    return redis_said(reply, "WRONGPASS") ||
           (redis_said(reply, "ERR ") && !redis_said(reply, "ERR max number of clients"));
}
