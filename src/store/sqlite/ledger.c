#include "store/sqlite/ledger.h"

#include "store/sql/lanes.h"
#include "store/sql/records.h"
#include "store/sqlite/row_queue.h"

#define KNOWN_LANES 4096

struct Ledger {
    Db *db;
    RowQueue events, attempts, held;
    LaneId stateless[KNOWN_LANES]; /* Each at its id modulo the size. Lane 0 has no deliveries. */
};

Ledger *ledger_new(Db *db)
{
    Ledger *ledger = NEW(Ledger);
    ledger->db = db;
    ledger->events = ROW_QUEUE("events", "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
    ledger->attempts = ROW_QUEUE("attempts", "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
    ledger->held = ROW_QUEUE("held", "(?, ?, ?, ?, ?, ?)");
    return ledger;
}

Db *ledger_db(const Ledger *ledger)
{
    return ledger->db;
}

void ledger_add_event(Ledger *ledger, const Event *event)
{
    row_queue_add(&ledger->events, ledger->db, EVENT_ARGS(event));
}

void ledger_add_attempt(Ledger *ledger, Seq seq, const Attempt *attempt)
{
    row_queue_add(&ledger->attempts, ledger->db, ATTEMPT_ARGS(seq, attempt));
}

void ledger_add_held(Ledger *ledger, Seq event, LaneId lane, NextState state, bool is_metered)
{
    row_queue_add(&ledger->held, ledger->db,
                  ARGS(SQL_INT(event), SQL_INT(lane), SQL_INT(state.due), SQL_INT(state.attempts),
                       SQL_INT(state.manual_retries), SQL_BOOL(is_metered)));
}

void ledger_flush(Ledger *ledger)
{
    row_queue_flush(&ledger->events, ledger->db);
    row_queue_flush(&ledger->attempts, ledger->db);
    row_queue_flush(&ledger->held, ledger->db);
}

static LaneId *note_on(Ledger *ledger, LaneId lane)
{
    return &ledger->stateless[(uint64_t)lane % KNOWN_LANES];
}

LaneState ledger_load_lane(Ledger *ledger, LaneId lane)
{
    static const LaneState none;
    if (*note_on(ledger, lane) == lane)
        return none;
    LaneState state = lanes_load(ledger->db, lane);
    if (memcmp(&state, &none, sizeof state) == 0)
        *note_on(ledger, lane) = lane;
    return state;
}

void ledger_save_lane(Ledger *ledger, LaneId lane, const LaneState *state)
{
    *note_on(ledger, lane) = 0;
    db_run(ledger->db, "REPLACE INTO lanes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
           LANE_ARGS(lane, state));
}

void ledger_forget_lanes(Ledger *ledger)
{
    memset(ledger->stateless, 0, sizeof ledger->stateless);
}
