/* postgres_db.h: a Db on PostgreSQL.
 *
 * Statements are pipelined: db_query() only queues one, and the first look at any rows sends all
 * that are queued in one round trip. Nothing is kept in a session that a pooler may give to another
 * client. */
#pragma once

#include "store/sql/db.h"

typedef struct {
    const char *url;
    const char *schema;   /* Quoted. */
    Micros longest_pause; /* The server ends a transaction that is left idle for this long. */
} PostgresTarget;

/* A DbOpener, whose context is a PostgresTarget that outlives the connection. */
MUST_USE bool postgres_open(void *target, Db **out, Error *err);
/* The same, for one that is kept. Unless it goes through a pooler, it prepares routine statements.
 */
MUST_USE bool postgres_open_lasting(void *target, Db **out, Error *err);
/* The same, for one that runs the same few statements for ever: all of them count as routine, even
 * those that are built, and each is planned only once. */
MUST_USE bool postgres_open_preparing(void *target, Db **out, Error *err);
/* First in a transaction that only reads: has all of its statements see one moment. */
void postgres_hold_snapshot(Db *db);
/* Says what is wrong with the URL, without quoting it, or waits a little for a server to answer. */
MUST_USE bool postgres_await(const PostgresTarget *target, Error *err);
