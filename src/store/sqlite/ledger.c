#include "store/sqlite/ledger.h"

#include "base/prefetch.h"
#include "store/sql/lanes.h"
#include "store/sql/records.h"

enum { QUEUED_ROWS = 16, WIDEST_ROW = 17, KNOWN_LANES = 4096 };

typedef struct {
    const char *one_row, *full_queue;
} Inserts;

#define FOUR(row) row "," row "," row "," row
/* With OR FAIL, SQLite keeps no copies for undoing half a statement. All of it is rolled back. */
#define INSERTS(table, row)                 \
    ((Inserts){"INSERT INTO " table " VALUES " row, \
               "INSERT OR FAIL INTO " table " VALUES " FOUR(FOUR(row))})

typedef struct {
    Inserts inserts;
    size_t rows, width;
    SqlValue values[QUEUED_ROWS * WIDEST_ROW];
} Queue;

struct Ledger {
    Db *db;
    Queue events, attempts, held;
    LaneId stateless[KNOWN_LANES]; /* Each at its id modulo the size. Lane 0 has no deliveries. */
};

Ledger *ledger_new(Db *db)
{
    Ledger *ledger = NEW(Ledger);
    ledger->db = db;
    ledger->events.inserts = INSERTS("events", "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
    ledger->attempts.inserts =
        INSERTS("attempts", "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
    ledger->held.inserts = INSERTS("held", "(?, ?, ?, ?, ?, ?)");
    return ledger;
}

Db *ledger_db(const Ledger *ledger)
{
    return ledger->db;
}

/* New rows. */

static void add_row(Db *db, Queue *queue, SqlArgs row)
{
    assert(row.count <= WIDEST_ROW);
    queue->width = row.count;
    memcpy(&queue->values[queue->rows * row.count], row.values, row.count * sizeof *row.values);
    for (size_t i = 0; i < row.count; i++)
        if (row.values[i].type == SQL_TEXT)
            prefetch(row.values[i].text.ptr, row.values[i].text.len);

    if (++queue->rows == QUEUED_ROWS) {
        db_run(db, queue->inserts.full_queue, (SqlArgs){queue->values, queue->rows * row.count});
        queue->rows = 0;
    }
}

static void flush(Db *db, Queue *queue)
{
    for (size_t i = 0; i < queue->rows; i++)
        db_run(db, queue->inserts.one_row, (SqlArgs){&queue->values[i * queue->width], queue->width});
    queue->rows = 0;
}

void ledger_add_event(Ledger *ledger, const Event *event)
{
    add_row(ledger->db, &ledger->events, EVENT_ARGS(event));
}

void ledger_add_attempt(Ledger *ledger, Seq seq, const Attempt *attempt)
{
    add_row(ledger->db, &ledger->attempts, ATTEMPT_ARGS(seq, attempt));
}

void ledger_add_held(Ledger *ledger, Seq event, LaneId lane, NextState state, bool is_metered)
{
    add_row(ledger->db, &ledger->held,
            ARGS(SQL_INT(event), SQL_INT(lane), SQL_INT(state.due), SQL_INT(state.attempts),
                 SQL_INT(state.manual_retries), SQL_BOOL(is_metered)));
}

void ledger_flush(Ledger *ledger)
{
    flush(ledger->db, &ledger->events);
    flush(ledger->db, &ledger->attempts);
    flush(ledger->db, &ledger->held);
}

/* Lanes. */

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
