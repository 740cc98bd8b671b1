/* rows.h: statements that take many rows at once, in the caller's transaction. Each empties the
 * columns that it is given, and is not sent if they are empty. */
#pragma once

#include "model/event.h"
#include "store/postgres/wire.h"
#include "store/sql/db.h"

Rows postgres_send(Db *db, const char *sql, Columns *columns, SqlArgs more);
void postgres_insert(Db *db, const char *table, Columns *columns, const char *on_conflict);
Rows postgres_ask_seqs(Db *db, size_t count); /* One in each row, rising. */

/* Events, with their entries in events_by_destination. Starts zeroed. */
typedef struct {
    Columns events, destinations;
} EventRows;

void event_rows_add(EventRows *rows, Arena *scratch, const Event *event);
void event_rows_insert(Db *db, EventRows *rows);
