#include "store/sql/bulk_ops.h"

#include "base/crypto.h"
#include "base/encoding.h"
#include "store/sql/tenants.h"

#define TIMEOUT SECONDS(600)
#define RUN_SUBJECT STR("run")
#define RUN_ID_LENGTH 16
#define ALIAS_BYTES 12
#define TENANTS_AT_ONCE 10000

/* Transactions. */

Db *bulk_begin_reading(SqlStore *sql, Error *err)
{
    return db_pool_begin(sql->pool, TIMEOUT, err);
}

static bool write_at_length(SqlStore *sql, SqlWork *work, void *arg, Error *err)
{
    if (!store_is_shared(&sql->store))
        return sql_store_write(&sql->store, work, arg, err);
    Db *db = bulk_begin_reading(sql, err);
    if (db)
        work(db, arg);
    return db && db_pool_end(sql->pool, db, err);
}

typedef struct {
    const Bulk *bulk;
    SqlWork *work;
    void *arg;
    bool is_current;
} Guarded;

/* A later run, as it takes over, waits for this commit, even if this process has been killed
 * meanwhile. */
static void write_if_current(Db *db, void *arg)
{
    Guarded *job = arg;
    job->is_current = db_query_int(db, job->bulk->sql->bulk->pin_note,
                                   ARGS(SQL_STR(RUN_SUBJECT), SQL_STR(job->bulk->run)), false);
    if (job->is_current)
        job->work(db, job->arg);
}

bool bulk_write(Bulk *bulk, SqlWork *work, void *arg, Error *err)
{
    Guarded job = {.bulk = bulk, .work = work, .arg = arg};
    return write_at_length(bulk->sql, write_if_current, &job, err) &&
           (job.is_current || fail(err, ERR_CONFLICT, "another import has taken over"));
}

Rows bulk_query_text(Db *db, Str text)
{
    return db_query_built(db, &(Sql){.text = text});
}

void bulk_run_text(Db *db, Str text)
{
    Rows rows = bulk_query_text(db, text);
    rows_next(&rows);
}

/* Notes. */

typedef struct {
    Str subject;
    StrMap notes;
} Notes;

Str notes_alias(Arena *arena, Str id)
{
    return base64url_encode(arena, (Str){sha256(arena, &id, 1).ptr, ALIAS_BYTES});
}

static void write_notes(Db *db, void *arg)
{
    const Notes *job = arg;
    for (size_t i = 0; i < job->notes.count; i++) {
        SqlValue subject = SQL_STR(job->subject), key = SQL_STR(job->notes.pairs[i].key);
        Str value = job->notes.pairs[i].value;
        if (value.len)
            db_send(db,
                    "INSERT INTO import_notes VALUES ($1, $2, $3)"
                    " ON CONFLICT (subject, key) DO UPDATE SET value = $3",
                    ARGS(subject, key, SQL_STR(value)));
        else
            db_send(db, "DELETE FROM import_notes WHERE subject = $1 AND key = $2",
                    ARGS(subject, key));
    }
}

bool bulk_write_notes(Bulk *bulk, Str subject, StrMap notes, Error *err)
{
    return bulk_write(bulk, write_notes, &(Notes){subject, notes}, err);
}

bool notes_read(Store *store, Str subject, Arena *arena, StrMap *notes, Error *err)
{
    SqlStore *sql = sql_store_of(store);
    Db *db = bulk_begin_reading(sql, err);
    if (!db)
        return false;
    StrPair *pairs = NULL;
    size_t count = 0;
    /* There is one for each tenant, and strmap_from_pairs() is quadratic unless they are in order.
     */
    for (Rows rows =
             db_query(db, "SELECT key, value FROM import_notes WHERE subject = $1 ORDER BY key",
                      ARGS(SQL_STR(subject)));
         rows_next(&rows);) {
        StrPair pair = {.key = row_copy(&rows, arena)};
        pair.value = row_copy(&rows, arena);
        ARENA_APPEND(arena, pairs, count, pair);
    }
    *notes = strmap_from_pairs(pairs, count);
    return db_pool_end(sql->pool, db, err);
}

bool bulk_begin(Store *store, Bulk **out, Error *err)
{
    Bulk *bulk = NEW(Bulk);
    bulk->sql = sql_store_of(store);
    bulk->run = random_alphanumeric(&bulk->arena, RUN_ID_LENGTH);
    Notes job = {RUN_SUBJECT, {&(StrPair){STR("id"), bulk->run}, 1}};
    if (!write_at_length(bulk->sql, write_notes, &job, err)) {
        bulk_free(bulk);
        return false;
    }
    *out = bulk;
    return true;
}

void bulk_free(Bulk *bulk)
{
    if (bulk)
        arena_release(&bulk->arena);
    free(bulk);
}

/* Tenants. */

typedef struct {
    const Keyring *keyring;
    const TenantRevision *revisions;
    size_t count;
    Notes notes;
    const Tenant *conflict;
} Revisions;

static void write_revisions(Db *db, void *arg)
{
    Revisions *job = arg;
    job->conflict = NULL;
    for (size_t i = 0; i < job->count && !job->conflict; i++)
        if (!tenants_revise(db, job->keyring, &job->revisions[i]))
            job->conflict = &job->revisions[i].tenant;
    if (!job->conflict) {
        write_notes(db, &job->notes);
        return;
    }
    Error err;
    error_set(&err, ERR_CONFLICT, "tenant \"%.*s\" was changed through Postern meanwhile",
              STR_ARG(job->conflict->id));
    db_fail(db, &err);
}

bool bulk_revise_tenants(Bulk *bulk, const TenantRevision *revisions, size_t count, Str subject,
                         StrMap notes, Error *err)
{
    Revisions job = {&bulk->sql->keyring, revisions, count, {subject, notes}, NULL};
    return bulk_write(bulk, write_revisions, &job, err);
}

/* Gives the last tenant's id, or the zero Str if there were none. */
static Str visit_some(Db *db, Str after, Arena *arena, DestinationVisitor *visit, void *context)
{
    Buf last = {0};
    for (Rows rows = db_query(db,
                              "SELECT t.id, d.id, type, lane"
                              " FROM (SELECT id FROM tenants WHERE id > $1 ORDER BY id LIMIT $2) t"
                              " LEFT JOIN destinations d ON tenant_id = t.id AND tenant_id > $1"
                              " ORDER BY t.id",
                              ARGS(SQL_STR(after), SQL_INT(TENANTS_AT_ONCE)));
         rows_next(&rows);) {
        Destination destination = {.tenant_id = row_str(&rows)};
        destination.id = row_str(&rows);
        destination.type = row_str(&rows);
        destination.lane = row_int(&rows);
        visit(context, &destination);
        last.len = 0;
        buf_add(&last, destination.tenant_id);
    }
    return buf_finish(&last, arena);
}

bool bulk_visit_destinations(Bulk *bulk, DestinationVisitor *visit, void *context, Error *err)
{
    Arena scratch = {0};
    Str after = {0};
    bool ok;
    do {
        Db *db = bulk_begin_reading(bulk->sql, err);
        if (db)
            after = visit_some(db, after, &scratch, visit, context);
        ok = db && db_pool_end(bulk->sql->pool, db, err);
    } while (ok && after.len);
    arena_release(&scratch);
    return ok;
}
