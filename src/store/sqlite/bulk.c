#include "store/sqlite/bulk.h"

#include "store/sqlite/ledger.h"

static void add_events(Db *db, const Event *events, size_t count)
{
    Ledger *ledger = ledger_new(db);
    for (size_t i = 0; i < count; i++)
        ledger_add_event(ledger, &events[i]);
    ledger_flush(ledger);
    free(ledger);
}

static void add_attempts(Db *db, const Attempt *attempts, size_t count)
{
    Ledger *ledger = ledger_new(db);
    for (size_t i = 0; i < count; i++)
        ledger_add_attempt(ledger, attempts[i].seq, &attempts[i]);
    ledger_flush(ledger);
    free(ledger);
}

const BulkOps sqlite_bulk = {
    .find_events = "SELECT asked.key, seq, matched_ids, lanes FROM json_each($1) asked"
                   " CROSS JOIN events_by_id i CROSS JOIN events e USING (seq)"
                   " WHERE i.id = asked.value ->> 0 AND i.tenant_id = asked.value ->> 1"
                   " AND e.time = asked.value ->> 2",
    .find_attempts = "SELECT a.event, lane, time, a.id FROM json_each($1) asked"
                     " CROSS JOIN attempts_by_event i CROSS JOIN attempts a USING (seq)"
                     " WHERE i.event = +asked.value",
    .pin_note = "SELECT 1 FROM import_notes WHERE subject = $1 AND value = $2",
    .add_events = add_events,
    .add_attempts = add_attempts,
};
