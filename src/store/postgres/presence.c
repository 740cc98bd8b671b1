#include "store/postgres/presence.h"

#include <pthread.h>

#define FORGOTTEN_AFTER "interval '1 hour'"
#define MOST_NODES 1000

struct Presence {
    pthread_mutex_t lock;
    const RosterMember *member;
    Arena arena;
    Str id, name; /* They outlive the member. */
    Micros began_at;
};

Presence *presence_new(void)
{
    Presence *presence = NEW(Presence);
    pthread_mutex_init(&presence->lock, NULL);
    return presence;
}

void presence_free(Presence *presence)
{
    if (presence)
        arena_release(&presence->arena);
    free(presence);
}

void presence_begin(Presence *presence, const RosterMember *member)
{
    pthread_mutex_lock(&presence->lock);
    presence->member = member;
    presence->id = arena_copy(&presence->arena, member->id);
    presence->name = arena_copy(&presence->arena, member->name);
    presence->began_at = clock_monotonic();
    pthread_mutex_unlock(&presence->lock);
}

void presence_end(Presence *presence)
{
    pthread_mutex_lock(&presence->lock);
    presence->member = NULL;
    pthread_mutex_unlock(&presence->lock);
}

/* Its own, that of any namesake not heard from since it began, and those long gone. It never waits
 * for a row, so two nodes that tidy at once cannot deadlock. */
static void remove_rows(Db *db, Str id, Str name, Micros uptime)
{
    db_send(db,
            "DELETE FROM nodes WHERE id IN (SELECT id FROM nodes WHERE id = $1"
            " OR (name = $2 AND seen_at < now() - $3 * interval '1 us')"
            " OR seen_at < now() - " FORGOTTEN_AFTER " FOR UPDATE SKIP LOCKED)",
            ARGS(SQL_STR(id), SQL_STR(name), SQL_INT(uptime)));
}

void presence_renew(Presence *presence, Db *db)
{
    Arena scratch = {0};
    pthread_mutex_lock(&presence->lock);
    const RosterMember *member = presence->member;
    Str id = presence->id, name = presence->name;
    Str description = member ? member->describe(member->context, &scratch) : (Str){0};
    Micros uptime = clock_monotonic() - presence->began_at;
    pthread_mutex_unlock(&presence->lock);

    if (id.len)
        remove_rows(db, id, name, uptime);
    if (description.len)
        db_run(db, "INSERT INTO nodes VALUES ($1, $2, $3, now()) ON CONFLICT DO NOTHING",
               ARGS(SQL_STR(id), SQL_STR(name), SQL_STR(description)));
    arena_release(&scratch);
}

size_t presence_list(Db *db, Arena *arena, RosterEntry **entries)
{
    size_t count = 0;
    Rows rows = db_query(db,
                         "SELECT id, name, description,"
                         " (extract(epoch FROM now() - seen_at) * 1e6)::bigint"
                         " FROM nodes ORDER BY name, id LIMIT $1",
                         ARGS(SQL_INT(MOST_NODES)));
    while (rows_next(&rows)) {
        RosterEntry entry = {.id = row_copy(&rows, arena)};
        entry.name = row_copy(&rows, arena);
        entry.description = row_copy(&rows, arena);
        entry.age = row_int(&rows);
        ARENA_APPEND(arena, *entries, count, entry);
    }
    return count;
}
