/* ledger.h: the rows that every delivery writes or reads, in fewer statements. SQLite takes about
 * as long to start and end one as to insert a small row. So new rows are queued, to go in many at a
 * time, and lanes that have no state are remembered.
 * Ownership: a row's text is borrowed, and the row cannot be read, until the ledger is flushed.
 * Threads:   that of the writing connection. */
#pragma once

#include "store/sql/db.h"
#include "store/transition.h"

typedef struct Ledger Ledger;

Ledger *ledger_new(Db *db); /* For free(). */
Db *ledger_db(const Ledger *ledger);

void ledger_add_event(Ledger *ledger, const Event *event);
void ledger_add_attempt(Ledger *ledger, Seq seq, const Attempt *attempt);
void ledger_add_held(Ledger *ledger, Seq event, LaneId lane, NextState state, bool is_metered);
void ledger_flush(Ledger *ledger); /* Before the transaction ends, even one that has failed. */

LaneState ledger_load_lane(Ledger *ledger, LaneId lane);
void ledger_save_lane(Ledger *ledger, LaneId lane, const LaneState *state);
void ledger_forget_lanes(Ledger *ledger); /* When they may have been changed in any other way. */
