#include "store/postgres/inspect.h"

#include "store/postgres/postgres_db.h"
#include "store/postgres/schema.h"
#include "store/sql/keys.h"

#define TIMEOUT SECONDS(10)

static void check_right_to_create(Db *db, Str schema)
{
    Error err = {0};
    if (!db_query_int(db,
                      "SELECT coalesce((SELECT has_schema_privilege(oid, 'CREATE')"
                      "  FROM pg_namespace WHERE nspname = $1),"
                      " has_database_privilege(current_database(), 'CREATE'))::int",
                      ARGS(SQL_STR(schema)), false))
        error_set(&err, ERR_FORBIDDEN,
                  "this role cannot create the store: grant it CREATE on the database, or create "
                  "the schema \"%.*s\" with it as the owner",
                  STR_ARG(schema));
    db_fail(db, &err);
}

static void read_server_facts(Db *db, StoreFacts *facts)
{
    facts->can_lose_commits =
        db_query_int(db, "SELECT (current_setting('fsync') = 'off')::int", NO_ARGS, false);
    Micros asked_at = clock_wall();
    Micros theirs = db_query_int(
        db, "SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint", NO_ARGS, 0);
    Micros answered_at = clock_wall();
    facts->clock_ahead = theirs - CLAMP(theirs, asked_at, answered_at);
}

bool postgres_store_inspect(PostgresOptions options, StoreFacts *facts, Error *err)
{
    Arena arena = {0};
    Str schema = postgres_schema_name(&arena, options.deployment_id);
    PostgresTarget target = {.url = arena_copy(&arena, options.url).ptr,
                             .schema = ARENA_CONCAT(&arena, STR("\""), schema, STR("\"")).ptr,
                             .longest_pause = TIMEOUT};
    Db *db = NULL;
    *facts = (StoreFacts){0};
    bool ok = postgres_await(&target, err) && postgres_open(&target, &db, err);
    if (ok) {
        db_begin(db, clock_monotonic() + TIMEOUT);
        facts->exists = postgres_schema_version(db, schema) > 0;
        if (facts->exists)
            facts->needs_rekey =
                keys_read(db, options.encryption_secrets, &(Keyring){0}) == KEYS_NEED_REKEY;
        else
            check_right_to_create(db, schema);
        read_server_facts(db, facts);
        ok = db_end(db, err);
    }
    db_close(db);
    arena_release(&arena);
    return ok || fail_within(err, "POSTGRES_URL");
}
