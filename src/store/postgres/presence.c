#include "store/postgres/presence.h"

#include <pthread.h>

#define FORGOTTEN_AFTER "interval '1 hour'"
#define MOST_NODES 1000

struct Presence {
    pthread_mutex_t lock;
    const RosterMember *member;
    Arena arena;
    Str id; /* It outlives the member. */
    bool has_row;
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
    pthread_mutex_unlock(&presence->lock);
}

void presence_end(Presence *presence)
{
    pthread_mutex_lock(&presence->lock);
    presence->member = NULL;
    pthread_mutex_unlock(&presence->lock);
}

/* It never waits for a row, so two nodes that tidy at once cannot deadlock. */
static void remove_rows(Db *db, Str id, Str name)
{
    db_send(db,
            "DELETE FROM nodes WHERE id IN (SELECT id FROM nodes WHERE id = $1 OR name = $2"
            " OR seen_at < now() - " FORGOTTEN_AFTER " FOR UPDATE SKIP LOCKED)",
            ARGS(SQL_STR(id), SQL_STR(name)));
}

void presence_renew(Presence *presence, Db *db)
{
    Arena scratch = {0};
    Str name = STR(""), description = {0};
    pthread_mutex_lock(&presence->lock);
    const RosterMember *member = presence->member;
    Str id = presence->id;
    bool is_first = member && !presence->has_row;
    if (member) {
        name = arena_copy(&scratch, member->name);
        description = member->describe(member->context, &scratch);
        presence->has_row = true;
    }
    pthread_mutex_unlock(&presence->lock);

    /* Only once by name: a namesake that turns out to be alive comes back, and is left alone. */
    if (id.len)
        remove_rows(db, id, is_first ? name : STR(""));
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
