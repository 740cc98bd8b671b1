#include "store/postgres/postgres_db.h"

#include "base/list.h"
#include "base/log.h"
#include "base/map.h"
#include "store/postgres/url.h"
#include "store/postgres/wire.h"

#include <libpq-fe.h>
#include <poll.h>
#include <unistd.h>

#define START_UP_PATIENCE SECONDS(15)
#define GREETING_TIMEOUT SECONDS(5)
/* The server's own timeout is the tidier way to fail, so it gets the first chance. */
#define CLIENT_GRACE SECONDS(1)

struct Cursor {
    Link link;
    PGresult *result; /* NULL until it has come. */
    int row;
};

typedef struct {
    MapNode node; /* By its text. */
    const char *name;
} Prepared;

typedef struct {
    Db db;
    const PostgresTarget *target;
    PGconn *connection;
    bool is_broken;
    Micros deadline;
    Arena arena; /* For one transaction, as are the next three. */
    List awaited, received;
    Cursor *built;

    bool may_prepare, prepares_all;
    Map prepared;
    Arena prepared_memory;
} PostgresDb;

static PostgresDb *self_of(Db *db)
{
    return CONTAINER_OF(db, PostgresDb, db);
}

/* Failures. */

static void fail_connection(PostgresDb *self, const char *reason)
{
    Str text = str_from(reason);
    Error err;
    text = str_cut(&text, '\n');
    error_set(&err, ERR_UNAVAILABLE, "PostgreSQL: %.*s", STR_ARG(text));
    db_fail(&self->db, &err);
    self->is_broken = true;
}

/* By SQLSTATE. Whatever is not the fault of the server's state may be the fault of a row. */
static ErrorKind kind_of(Str state)
{
    static const char *const unavailable[] = {"08", "25", "28", "3D", "53", "55", "57", "58"};
    if (str_eq(state, STR("57014")))
        return ERR_TIMEOUT;
    for (size_t i = 0; i < COUNT_OF(unavailable); i++)
        if (str_starts_with(state, str_from(unavailable[i])))
            return ERR_UNAVAILABLE;
    return ERR_INTERNAL;
}

static void check_result(PostgresDb *self, const PGresult *result)
{
    if (PQresultStatus(result) != PGRES_FATAL_ERROR)
        return;
    /* Only the primary message: the detail can quote a row. */
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    /* A new connection may reach a new primary, so an unavailable one is not kept. */
    if (!state || kind_of(str_from(state)) == ERR_UNAVAILABLE) {
        fail_connection(self, message ? message : PQresultErrorMessage(result));
        return;
    }
    Error err;
    error_set(&err, kind_of(str_from(state)), "PostgreSQL: %s", message);
    db_fail(&self->db, &err);
}

/* The round trip. */

static void await_socket(PostgresDb *self, bool has_more_to_send)
{
    struct pollfd socket = {PQsocket(self->connection), POLLIN | (has_more_to_send ? POLLOUT : 0),
                            0};
    Micros left = self->deadline + CLIENT_GRACE - clock_monotonic();
    if (poll(&socket, 1, (int)(MAX(left, 0) / MILLIS(1))) == 0)
        fail_connection(self, "no answer in time");
    else if (!PQconsumeInput(self->connection))
        fail_connection(self, PQerrorMessage(self->connection));
}

/* NULL after each statement's result, and once the connection is broken. */
static PGresult *await_result(PostgresDb *self)
{
    while (!self->is_broken) {
        int unsent = PQflush(self->connection);
        if (unsent < 0 || PQstatus(self->connection) != CONNECTION_OK)
            fail_connection(self, PQerrorMessage(self->connection));
        else if (PQisBusy(self->connection))
            await_socket(self, unsent);
        else
            return PQgetResult(self->connection);
    }
    return NULL;
}

static void exchange(PostgresDb *self)
{
    if (!self->is_broken && !PQpipelineSync(self->connection))
        fail_connection(self, PQerrorMessage(self->connection));
    for (Cursor *cursor; (cursor = LIST_POP(&self->awaited, Cursor, link));) {
        list_push(&self->received, &cursor->link);
        cursor->result = await_result(self);
        if (cursor->result)
            check_result(self, cursor->result);
        PQclear(await_result(self));
    }
    PGresult *last = await_result(self);
    if (!self->is_broken && PQresultStatus(last) != PGRES_PIPELINE_SYNC)
        fail_connection(self, PQerrorMessage(self->connection));
    PQclear(last);
}

/* The driver. */

static Cursor *await_answer(PostgresDb *self, bool was_sent)
{
    if (!was_sent)
        fail_connection(self, PQerrorMessage(self->connection));
    Cursor *cursor = ARENA_NEW(&self->arena, Cursor);
    cursor->row = -1;
    list_push(&self->awaited, &cursor->link);
    return cursor;
}

/* Gives the statement's name. */
static const char *prepare_once(PostgresDb *self, const char *sql, const Oid *types, int count)
{
    Prepared *prepared = MAP_FIND(&self->prepared, str_from(sql), Prepared, node);
    if (!prepared) {
        Arena *memory = &self->prepared_memory;
        prepared = ARENA_NEW(memory, Prepared);
        prepared->name = arena_printf(memory, "s%zu", self->prepared.count).ptr;
        map_insert(&self->prepared, &prepared->node, arena_copy(memory, str_from(sql)));
        await_answer(self, PQsendPrepare(self->connection, prepared->name, sql, count, types));
    }
    return prepared->name;
}

static void forget_prepared(PostgresDb *self)
{
    map_free(&self->prepared, NULL);
    arena_release(&self->prepared_memory);
}

static void send_plain(PostgresDb *self, const char *sql)
{
    await_answer(self, PQsendQueryParams(self->connection, sql, 0, NULL, NULL, NULL, NULL, 0));
}

static Cursor *query(Db *db, const char *sql, bool is_static, SqlArgs args)
{
    PostgresDb *self = self_of(db);
    Arena *arena = &self->arena;
    Oid *types = ARENA_ARRAY(arena, Oid, args.count);
    const char **values = ARENA_ARRAY(arena, const char *, args.count);
    int *lengths = ARENA_ARRAY(arena, int, args.count);
    int *formats = ARENA_ARRAY(arena, int, args.count);
    for (size_t i = 0; i < args.count; i++) {
        Str bytes = wire_encode(args.values[i], ARENA_NEW(arena, WireInteger));
        types[i] = wire_type(args.values[i]);
        values[i] = bytes.ptr;
        lengths[i] = (int)bytes.len;
        formats[i] = WIRE_BINARY;
    }
    int count = (int)args.count;
    bool prepares = self->prepares_all || (self->may_prepare && db->is_routine && is_static);
    Cursor *cursor = await_answer(
        self, prepares
                  ? PQsendQueryPrepared(self->connection, prepare_once(self, sql, types, count),
                                        count, values, lengths, formats, WIRE_BINARY)
                  : PQsendQueryParams(self->connection, sql, count, types, values, lengths, formats,
                                      WIRE_BINARY));
    if (!is_static && self->built) {
        PQclear(self->built->result);
        self->built->result = NULL;
    }
    if (!is_static)
        self->built = cursor;
    return cursor;
}

static bool next(Db *db, Cursor *cursor)
{
    if (!cursor->result)
        exchange(self_of(db));
    return !db_has_failed(db) && ++cursor->row < PQntuples(cursor->result);
}

static int changes(Db *db, Cursor *cursor)
{
    (void)db;
    int64_t count;
    return str_to_int(str_from(PQcmdTuples(cursor->result)), &count) ? (int)count : 0;
}

static Str text(Cursor *cursor, int column)
{
    return (Str){PQgetvalue(cursor->result, cursor->row, column),
                 PQgetlength(cursor->result, cursor->row, column)};
}

static int64_t integer(Cursor *cursor, int column)
{
    return wire_decode_integer(text(cursor, column));
}

/* Every statement here has an index to use, and must use it even while the statistics say that a
 * table is empty. A 202 is a promise, so commits wait for the disk whatever the server's default.
 */
static const char transaction_settings[] =
    "SELECT set_config('search_path', $1, true),"
    " set_config('statement_timeout', $2::text, true),"
    " set_config('idle_in_transaction_session_timeout', $3::text, true),"
    " set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true),"
    " set_config('enable_bitmapscan', 'off', true),"
    " set_config('max_parallel_workers_per_gather', '0', true),"
    " set_config('plan_cache_mode', $4, true),"
    " CASE current_setting('synchronous_commit')"
    "   WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END";

static void begin_with(Db *db, const char *statement, Micros deadline)
{
    PostgresDb *self = self_of(db);
    self->deadline = deadline;
    db->is_routine = true;
    db_query(db, statement, NO_ARGS);
    db_query(db, transaction_settings,
             ARGS(SQL_STR(str_from(self->target->schema)),
                  SQL_INT(MAX((deadline - clock_monotonic()) / MILLIS(1), 1)),
                  SQL_INT(self->target->longest_pause / MILLIS(1)),
                  SQL_STR(self->prepares_all ? STR("force_generic_plan") : STR("auto"))));
    db->is_routine = false;
}

static void begin(Db *db, Micros deadline)
{
    begin_with(db, "BEGIN ISOLATION LEVEL READ COMMITTED", deadline);
}

/* The level cannot be changed once the settings have been made. */
void postgres_hold_snapshot(Db *db)
{
    db_query(db, "COMMIT", NO_ARGS);
    begin_with(db, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", self_of(db)->deadline);
}

static void end(Db *db, bool commit)
{
    PostgresDb *self = self_of(db);
    if (commit)
        send_plain(self, "COMMIT");
    if (self->awaited.count)
        exchange(self);
    if (db_has_failed(db) && !self->is_broken) {
        send_plain(self, "ROLLBACK");
        if (self->prepared.count) /* What came after the failure was never prepared. */
            send_plain(self, "DEALLOCATE ALL");
        forget_prepared(self);
        exchange(self);
    }
    /* Closing now rolls back, and frees its locks, without waiting for the next use. */
    if (self->is_broken) {
        PQfinish(self->connection);
        self->connection = NULL;
    }
    for (Cursor *cursor; (cursor = LIST_POP(&self->received, Cursor, link));)
        PQclear(cursor->result);
    self->built = NULL;
    arena_release(&self->arena);
}

/* An idle server speaks only to say goodbye. */
static bool is_usable(Db *db)
{
    PostgresDb *self = self_of(db);
    return !self->is_broken &&
           poll(&(struct pollfd){PQsocket(self->connection), POLLIN, 0}, 1, 0) == 0;
}

static void close_db(Db *db)
{
    PQfinish(self_of(db)->connection);
    forget_prepared(self_of(db));
    free(self_of(db));
}

static const DbDriver driver = {close_db, is_usable, begin,   end,  query,
                                next,     changes,   integer, text, .is_pipelined = true};

/* Connecting. */

/* The URL overrides what comes before it, and is overridden by what comes after. */
static const char *const option_names[] = {"connect_timeout",
                                           "keepalives_idle",
                                           "target_session_attrs",
                                           "fallback_application_name",
                                           "dbname",
                                           "client_encoding",
                                           NULL};
#define OPTION_VALUES(url) ((const char *[]){"5", "30", "primary", "postern", url, "UTF8", NULL})

static void log_notice(void *unused, const char *message)
{
    (void)unused;
    log_debug("PostgreSQL notice", LOG_STR("text", str_trim(str_from(message))));
}

bool postgres_open(void *target, Db **out, Error *err)
{
    PostgresDb *self = NEW(PostgresDb);
    self->db.driver = &driver;
    self->target = target;
    self->connection =
        must(PQconnectdbParams(option_names, OPTION_VALUES(self->target->url), true));
    if (PQstatus(self->connection) != CONNECTION_OK ||
        PQsetnonblocking(self->connection, true) != 0 || !PQenterPipelineMode(self->connection)) {
        fail_connection(self, PQerrorMessage(self->connection));
        *err = self->db.failure;
        close_db(&self->db);
        return false;
    }
    PQsetNoticeProcessor(self->connection, log_notice, NULL);
    *out = &self->db;
    return true;
}

/* A pooler makes up the process id that it greets a client with. */
static bool has_own_session(PostgresDb *self)
{
    db_begin(&self->db, clock_monotonic() + GREETING_TIMEOUT);
    return db_query_int(&self->db, "SELECT pg_backend_pid()", NO_ARGS, 0) ==
           PQbackendPID(self->connection);
}

bool postgres_open_lasting(void *target, Db **out, Error *err)
{
    if (!postgres_open(target, out, err))
        return false;
    bool may_prepare = has_own_session(self_of(*out));
    if (!db_end(*out, err)) {
        close_db(*out);
        return false;
    }
    self_of(*out)->may_prepare = may_prepare;
    return true;
}

bool postgres_open_preparing(void *target, Db **out, Error *err)
{
    if (!postgres_open_lasting(target, out, err))
        return false;
    self_of(*out)->prepares_all = self_of(*out)->may_prepare;
    return true;
}

bool postgres_await(const PostgresTarget *target, Error *err)
{
    if (!postgres_check_url(target->url, err))
        return false;

    Micros deadline = clock_monotonic() + START_UP_PATIENCE;
    for (bool is_first = true; clock_monotonic() < deadline; is_first = false) {
        PGPing answer = PQpingParams(option_names, OPTION_VALUES(target->url), true);
        if (answer == PQPING_OK || answer == PQPING_NO_ATTEMPT)
            break;
        if (is_first)
            log_warn("waiting for PostgreSQL to accept connections");
        usleep(MILLIS(250));
    }
    return true;
}
