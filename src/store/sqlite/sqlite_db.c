#include "store/sqlite/sqlite_db.h"

#include "base/encoding.h"

#include <errno.h>
#include <unistd.h>

#define MAX_STATEMENTS 128
#define BUSY_TIMEOUT_MS 5000
#define STEPS_BETWEEN_CLOCK_READS 10000

typedef struct {
    Db db;
    sqlite3 *handle;
    struct {
        const char *sql;
        sqlite3_stmt *statement;
    } prepared[MAX_STATEMENTS];
    size_t prepared_count;
    sqlite3_stmt *built;
    Micros deadline;
} SqliteDb;

static SqliteDb *self_of(Db *db)
{
    return CONTAINER_OF(db, SqliteDb, db);
}

static bool describe_failure(sqlite3 *handle, Error *err)
{
    /* SQLite reports a read that the disk has failed as damage to the file. */
    if (errno == EIO && sqlite3_errcode(handle) == SQLITE_CORRUPT)
        return fail(err, ERR_UNAVAILABLE, "disk I/O error (%s)", strerror(EIO));
    const char *message = sqlite3_errmsg(handle);
    switch (sqlite3_errcode(handle)) {
    case SQLITE_INTERRUPT:
        return fail(err, ERR_TIMEOUT, "the query took too long");
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
        return fail(err, ERR_UNAVAILABLE, "%s (%s)", message,
                    strerror(sqlite3_system_errno(handle)));
    case SQLITE_FULL:
    case SQLITE_BUSY:
    case SQLITE_READONLY:
    case SQLITE_PROTOCOL:
        return fail(err, ERR_UNAVAILABLE, "%s", message);
    default:
        return fail(err, ERR_INTERNAL, "%s", message);
    }
}

static void check(Db *db, bool succeeded)
{
    if (!succeeded && !db_has_failed(db))
        describe_failure(sqlite_handle(db), &db->failure);
}

static void close_db(Db *db)
{
    SqliteDb *self = self_of(db);
    for (size_t i = 0; i < self->prepared_count; i++)
        sqlite3_finalize(self->prepared[i].statement);
    sqlite3_close(self->handle);
    free(self);
}

static bool is_usable(Db *db)
{
    (void)db;
    return true;
}

static void begin(Db *db, Micros deadline)
{
    self_of(db)->deadline = deadline;
    errno = 0; /* For describe_failure(). */
    db_run(db, "BEGIN", NO_ARGS);
}

static void end(Db *db, bool commit)
{
    SqliteDb *self = self_of(db);
    self->deadline = TIME_NEVER;
    sqlite3_finalize(self->built);
    self->built = NULL;
    for (size_t i = 0; i < self->prepared_count; i++)
        sqlite3_reset(self->prepared[i].statement);

    if (commit)
        db_run(db, "COMMIT", NO_ARGS);
    /* SQLite rolls back by itself after some failures, and not after others. */
    if (!sqlite3_get_autocommit(self->handle))
        sqlite3_exec(self->handle, "ROLLBACK", NULL, NULL, NULL);
}

static sqlite3_stmt *prepare(SqliteDb *self, const char *sql, unsigned flags)
{
    sqlite3_stmt *statement = NULL;
    check(&self->db,
          sqlite3_prepare_v3(self->handle, sql, -1, flags, &statement, NULL) == SQLITE_OK);
    return statement;
}

static sqlite3_stmt *prepare_once(SqliteDb *self, const char *sql)
{
    for (size_t i = 0; i < self->prepared_count; i++) {
        if (self->prepared[i].sql == sql) {
            sqlite3_reset(self->prepared[i].statement);
            return self->prepared[i].statement;
        }
    }
    sqlite3_stmt *statement = prepare(self, sql, SQLITE_PREPARE_PERSISTENT);
    if (statement) {
        assert(self->prepared_count < MAX_STATEMENTS);
        self->prepared[self->prepared_count].sql = sql;
        self->prepared[self->prepared_count++].statement = statement;
    }
    return statement;
}

static sqlite3_stmt *prepare_built(SqliteDb *self, const char *sql)
{
    sqlite3_finalize(self->built);
    self->built = prepare(self, sql, 0);
    return self->built;
}

static int bind_value(sqlite3_stmt *statement, int position, const SqlValue *value)
{
    if (value->type == SQL_INTEGER || value->type == SQL_BOOLEAN)
        return sqlite3_bind_int64(statement, position, value->integer);
    const char *bytes = value->text.ptr ? value->text.ptr : ""; /* NULL would bind a null. */
    if (value->type == SQL_TEXT)
        return sqlite3_bind_text(statement, position, bytes, (int)value->text.len, SQLITE_STATIC);
    return sqlite3_bind_blob(statement, position, bytes, (int)value->text.len, SQLITE_STATIC);
}

static Cursor *query(Db *db, const char *sql, bool is_static, SqlArgs args)
{
    sqlite3_stmt *statement = (is_static ? prepare_once : prepare_built)(self_of(db), sql);
    for (size_t i = 0; statement && i < args.count; i++)
        check(db, bind_value(statement, (int)i + 1, &args.values[i]) == SQLITE_OK);
    return (Cursor *)statement;
}

static bool next(Db *db, Cursor *cursor)
{
    int result = sqlite3_step((sqlite3_stmt *)cursor);
    check(db, result == SQLITE_ROW || result == SQLITE_DONE);
    return result == SQLITE_ROW;
}

static int changes(Db *db, Cursor *cursor)
{
    (void)cursor;
    return sqlite3_changes(sqlite_handle(db));
}

static int64_t integer(Cursor *cursor, int column)
{
    return sqlite3_column_int64((sqlite3_stmt *)cursor, column);
}

static Str text(Cursor *cursor, int column)
{
    const char *bytes = sqlite3_column_blob((sqlite3_stmt *)cursor, column);
    return (Str){bytes, sqlite3_column_bytes((sqlite3_stmt *)cursor, column)};
}

static const DbDriver driver = {close_db, is_usable, begin,   end,  query,
                                next,     changes,   integer, text, .is_pipelined = false};

static int is_past_deadline(void *arg)
{
    const SqliteDb *self = arg;
    return self->deadline != TIME_NEVER && clock_monotonic() > self->deadline;
}

bool sqlite_open(const char *path, DbAccess access, Db **out, Error *err)
{
    int mode =
        access == DB_WRITE ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;
    SqliteDb *self = NEW(SqliteDb);
    self->db.driver = &driver;
    self->deadline = TIME_NEVER;
    if (sqlite3_open_v2(path, &self->handle, mode | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_URI, NULL)) {
        describe_failure(self->handle, err);
        close_db(&self->db);
        return false;
    }
    sqlite3_busy_timeout(self->handle, BUSY_TIMEOUT_MS);
    sqlite3_progress_handler(self->handle, STEPS_BETWEEN_CLOCK_READS, is_past_deadline, self);
    *out = &self->db;
    return true;
}

/* Even a reader would create a log where there is none. Without one, the file is all there is. */
bool sqlite_open_to_look(const char *path, Db **out, Error *err)
{
    Arena scratch = {0};
    bool has_log = access(arena_printf(&scratch, "%s-wal", path).ptr, F_OK) == 0;
    Str uri =
        ARENA_CONCAT(&scratch, STR("file:"), percent_encode_except(&scratch, str_from(path), "/"),
                     has_log ? STR("") : STR("?immutable=1"));
    bool ok = sqlite_open(uri.ptr, DB_READ, out, err);
    arena_release(&scratch);
    return ok;
}

sqlite3 *sqlite_handle(Db *db)
{
    return self_of(db)->handle;
}

sqlite3_file *sqlite_main_file(Db *db)
{
    sqlite3_file *file;
    sqlite3_file_control(sqlite_handle(db), "main", SQLITE_FCNTL_FILE_POINTER, &file);
    return file;
}

bool sqlite_configure(Db *db, const char *script, Error *err)
{
    return sqlite3_exec(sqlite_handle(db), script, NULL, NULL, NULL) == SQLITE_OK ||
           describe_failure(sqlite_handle(db), err);
}

bool sqlite_attach(Db *db, const char *path, const char *name, Error *err)
{
    /* Only a URI can ask for read-only, and in one these three characters are special. */
    char *script = must(sqlite3_mprintf(
        "ATTACH 'file:' || replace(replace(replace(%Q, '%%', '%%25'), '?', '%%3f'), '#', '%%23')"
        " || '?mode=ro' AS %Q",
        path, name));
    bool attached = sqlite_configure(db, script, err);
    sqlite3_free(script);
    return attached;
}

bool sqlite_empty_log(Db *db, Error *err)
{
    sqlite3 *handle = sqlite_handle(db);
    int result = sqlite3_wal_checkpoint_v2(handle, "main", SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    return result == SQLITE_OK || describe_failure(handle, err);
}

void sqlite_run_script(Db *db, const char *script)
{
    if (!db_has_failed(db))
        check(db, sqlite3_exec(sqlite_handle(db), script, NULL, NULL, NULL) == SQLITE_OK);
}
