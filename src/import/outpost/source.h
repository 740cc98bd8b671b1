/* source.h: where an Outpost keeps its data. Nothing in this folder writes to it. */
#pragma once

#include "redis/client.h"

#define LAST_MILLISECOND 253402300799999 /* Of the year 9999. A time past it is damaged. */

typedef struct {
    RedisOptions redis;
    Str postgres_url; /* Empty if its history is kept elsewhere. */
    Str deployment_id, encryption_secret;
    Micros poll_interval; /* The longest that it goes without looking for retries that are due. */
} OutpostSource;

/* The name of a key in its Redis. */
static inline Str outpost_key(const OutpostSource *source, Arena *arena, Str name)
{
    Str deployment = source->deployment_id;
    return deployment.len ? ARENA_CONCAT(arena, deployment, STR(":"), name) : name;
}
