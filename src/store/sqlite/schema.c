#include "store/sqlite/schema.h"

#include "store/sqlite/scrub.h"

#include <sys/stat.h>

#define APPLICATION_ID 0x506f7374 /* "Post" */

/* Entry n takes a store from version n to n + 1. Never edit one that has been released: add one.
 * Times are microseconds since 1970. The history tables have no index here; see indexer.h. */
static const char *const migrations[] = {
    /* The id ties an index file to it. last_seq outlives the rows that are removed. */
    "CREATE TABLE store (id BLOB, last_seq INT NOT NULL) STRICT;"
    "INSERT INTO store VALUES (NULL, 0);"
    "CREATE TABLE keys (id INTEGER PRIMARY KEY, salt BLOB NOT NULL, proof BLOB NOT NULL) STRICT;"
    "CREATE VIEW active_key AS SELECT * FROM keys ORDER BY id DESC LIMIT 1;"
    "CREATE TABLE probe (filler BLOB NOT NULL) STRICT;"

    "CREATE TABLE tenants ("
    "  id TEXT PRIMARY KEY, version INT NOT NULL, epoch INT NOT NULL, created_at INT NOT NULL,"
    "  updated_at INT NOT NULL, metadata TEXT NOT NULL, controls TEXT NOT NULL) STRICT;"
    "CREATE INDEX tenants_by_age ON tenants (created_at, id);"

    "CREATE TABLE destinations ("
    "  lane INTEGER PRIMARY KEY AUTOINCREMENT, version INT NOT NULL, tenant_id TEXT NOT NULL,"
    "  id TEXT NOT NULL, type TEXT NOT NULL, created_at INT NOT NULL, updated_at INT NOT NULL,"
    "  disabled_at INT, topics TEXT NOT NULL, filter TEXT NOT NULL, metadata TEXT NOT NULL,"
    "  key_id INT NOT NULL, sealed BLOB NOT NULL, controls TEXT NOT NULL, enablings INT NOT NULL,"
    "  UNIQUE (tenant_id, id)) STRICT;"

    /* The large columns come last, so that reading the others never walks through them. */
    "CREATE TABLE events ("
    "  seq INTEGER PRIMARY KEY, id TEXT, tenant_id TEXT, topic TEXT, time INT, accepted_at INT,"
    "  deliver_at INT, eligible_for_retry INT, ordering_key TEXT, traceparent TEXT,"
    "  matched_ids TEXT, skipped_ids TEXT, lanes TEXT, metadata TEXT, data TEXT);"

    "CREATE TABLE attempts ("
    "  seq INTEGER PRIMARY KEY, event INT, lane INT, id TEXT, tenant_id TEXT, event_id TEXT,"
    "  destination_id TEXT, destination_type TEXT, topic TEXT, time INT, latency_ms INT,"
    "  number INT, succeeded INT, manual INT, code TEXT, cause TEXT, response_data TEXT);"

    "CREATE TABLE held ("
    "  event INT, lane INT, due INT, attempts INT, manual_retries INT, is_metered INT,"
    "  PRIMARY KEY (event, lane)) WITHOUT ROWID;"
    "CREATE INDEX held_metered ON held (lane) WHERE is_metered;"

    "CREATE TABLE waiting ("
    "  lane INT, due INT, event INT, attempts INT, manual_retries INT,"
    "  PRIMARY KEY (lane, due, event)) WITHOUT ROWID;"
    "CREATE UNIQUE INDEX waiting_by_event ON waiting (event, lane);"

    "CREATE TABLE heads (lane INT, key TEXT, event INT, PRIMARY KEY (lane, key)) WITHOUT ROWID;"
    "CREATE TABLE blocked ("
    "  lane INT, key TEXT, event INT, due INT, attempts INT, manual_retries INT,"
    "  PRIMARY KEY (lane, key, event)) WITHOUT ROWID;"
    "CREATE UNIQUE INDEX blocked_by_event ON blocked (event, lane);"

    "CREATE VIEW pending AS"
    "  SELECT event, lane, due, attempts, manual_retries, 0 AS place FROM held UNION ALL"
    "  SELECT event, lane, due, attempts, manual_retries, 1 FROM waiting UNION ALL"
    "  SELECT event, lane, due, attempts, manual_retries, 2 FROM blocked;"

    "CREATE TABLE lanes (lane INTEGER PRIMARY KEY,"
    "  enablings INT DEFAULT 0, failing_since INT DEFAULT 0, failures INT DEFAULT 0,"
    "  failed_at INT DEFAULT 0, alerted_percent INT DEFAULT 0, is_alerting INT DEFAULT 0,"
    "  exhausted_alert_at INT DEFAULT 0, outages INT DEFAULT 0, probes INT DEFAULT 0,"
    "  parked_at INT DEFAULT 0, probe_at INT DEFAULT 0, recovered_at INT DEFAULT 0,"
    "  spent INT DEFAULT 0, operators_spent INT DEFAULT 0, spent_at INT DEFAULT 0);"

    "CREATE TABLE undelivered ("
    "  lane INT, event INT, fate INT, reason TEXT, attempts INT, ended_at INT,"
    "  PRIMARY KEY (event, lane)) WITHOUT ROWID;"
    "CREATE INDEX undelivered_by_lane ON undelivered (lane, event);"

    "CREATE TABLE jobs ("
    "  id TEXT PRIMARY KEY, kind TEXT, tenant_id TEXT, by_operator INT, selection TEXT,"
    "  status TEXT, created_at INT, updated_at INT, total INT, done INT, steps INT, cursor TEXT);"
    "CREATE INDEX jobs_running ON jobs (updated_at) WHERE status = 'running';"
    "CREATE UNIQUE INDEX jobs_of_tokens ON jobs (tenant_id, kind)"
    "  WHERE status = 'running' AND NOT by_operator;"

    "CREATE TABLE dead_letters ("
    "  id TEXT PRIMARY KEY, key TEXT, created_at INT, updated_at INT, is_final INT, source TEXT,"
    "  reason TEXT, error TEXT, message_id TEXT, event_id TEXT, attributes TEXT, body BLOB);"
    "CREATE INDEX dead_letters_by_key ON dead_letters (key, is_final);"
    "CREATE INDEX dead_letters_by_age ON dead_letters (created_at, id);"

    /* With one writer, there is nothing to pin an event against. */
    "CREATE VIEW pinned_events AS SELECT seq FROM events;"
    "CREATE TABLE erasures ("
    "  tenant_id TEXT PRIMARY KEY, asked_at INT, last_event INT, last_lane INT, ended_at INT)"
    "  WITHOUT ROWID;"

    "CREATE TABLE import_notes ("
    "  subject TEXT, key TEXT, value TEXT, PRIMARY KEY (subject, key)) WITHOUT ROWID;"

    /* See rollups/layout.h. At first none has expired, however early. */
    "CREATE TABLE rollups ("
    "  scope INT, width INT, start INT, shard INT, tenant_id TEXT, part INT, cells BLOB,"
    "  PRIMARY KEY (scope, width, start, shard, tenant_id, part));"
    "CREATE TABLE rollup_progress (watermark INT, batches INT, parts INT,"
    "  seconds_from INT, minutes_from INT, hours_from INT, days_from INT);"
    "INSERT INTO rollup_progress VALUES (0, 0, 0, -1e18, -1e18, -1e18, -1e18);"

    "CREATE TABLE tallies (key TEXT PRIMARY KEY, total INT, expires_at INT) WITHOUT ROWID;"
    "CREATE INDEX tallies_by_expiry ON tallies (expires_at);",
};

static const char settings[] =
    "PRAGMA page_size = 8192;"
    "PRAGMA journal_mode = WAL;"
    "PRAGMA synchronous = FULL;" /* A 202 is a promise, so every commit waits for the disk. */
    "PRAGMA secure_delete = ON;" /* Or an erasure would miss what earlier removals left. */
    "PRAGMA temp_store = MEMORY;"
    "PRAGMA cache_size = -16384;"
    "PRAGMA journal_size_limit = 67108864;";

/* Closing a connection would fold a log left by a crash into the file. */
static void leave_untouched(Db *db)
{
    struct stat log;
    const char *path = sqlite3_filename_wal(sqlite3_db_filename(sqlite_handle(db), "main"));
    if (stat(path, &log) == 0 && log.st_size > 0)
        sqlite3_db_config(sqlite_handle(db), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
}

bool schema_read_version(Db *db, size_t *version, Error *err)
{
    db_begin(db, TIME_NEVER);
    *version = db_query_int(db, "PRAGMA user_version", NO_ARGS, 0);
    int64_t application = db_query_int(db, "PRAGMA application_id", NO_ARGS, 0);
    bool is_empty = db_query_int(db, "SELECT count(*) FROM sqlite_schema", NO_ARGS, 0) == 0;
    if (!db_end(db, err))
        return false;

    if (!is_empty && application != APPLICATION_ID)
        return fail(err, ERR_INVALID, "this is not a Postern store");
    if (*version > COUNT_OF(migrations))
        return fail(err, ERR_INVALID, NEWER_SCHEMA_FORMAT, *version, COUNT_OF(migrations));
    return true;
}

bool schema_prepare(Db *db, Error *err)
{
    size_t version;
    if (!schema_read_version(db, &version, err)) {
        leave_untouched(db);
        return false;
    }
    scrub_install(db);
    if (!sqlite_configure(db, settings, err))
        return false;

    Arena scratch = {0};
    db_begin(db, TIME_NEVER);
    for (; version < COUNT_OF(migrations); version++) {
        Str stamp = arena_printf(&scratch, "PRAGMA application_id = %d; PRAGMA user_version = %zu",
                                 APPLICATION_ID, version + 1);
        sqlite_run_script(db, migrations[version]);
        sqlite_run_script(db, stamp.ptr);
    }
    arena_release(&scratch);
    sqlite_run_script(db, "UPDATE store SET id = randomblob(16) WHERE id IS NULL");
    return db_end(db, err);
}

bool schema_mark_as_copy(Db *db, Error *err)
{
    size_t version;
    return schema_read_version(db, &version, err) &&
           sqlite_configure(db, "UPDATE store SET id = NULL", err);
}

Seq schema_last_seq(Db *db)
{
    return db_query_int(db,
                        "SELECT max(last_seq, ifnull((SELECT max(seq) FROM events), 0),"
                        "  ifnull((SELECT max(seq) FROM attempts), 0)) FROM store",
                        NO_ARGS, 0);
}
