/* deliveries.h: the moves of change.h, as statements. Each runs in the caller's transaction. */
#pragma once

#include "store/change.h"
#include "store/sqlite/ledger.h"
#include "store/sqlite/sqlite_db.h"

/* On the writing connection. No move reads a row that is still in the ledger, since its caller
 * learns of that row only after the commit. */
void deliveries_accept(Ledger *ledger, const Accept *accept);
/* False, with nothing recorded, if the delivery has been erased meanwhile. */
bool deliveries_settle(Ledger *ledger, Settle *settle, Seq attempt_seq);
void deliveries_recover(Db *db); /* Everything held goes back to waiting. */

/* A claim takes two steps, so that reading payloads back from a cold disk never holds up the
 * writer. The first reads them on any connection. The second moves those that are unchanged. */
void deliveries_read_claim(Db *db, Claim *claim);
void deliveries_hold_claim(Ledger *ledger, Claim *claim);

/* So does a manual retry, which must search the attempts to know how many were made. */
typedef struct {
    Seq event;
    Str ordering_key;
    const Destination *destination;
    Micros now;
    int64_t attempts; /* Made by */
    Seq counted_to;   /* this point. */
} RetryRequest;

void deliveries_count_attempts(Db *db, RetryRequest *request);
void deliveries_owe_retry(Db *db, const RetryRequest *request);
