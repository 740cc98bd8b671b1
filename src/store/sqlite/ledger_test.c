#include "base/testing.h"
#include "store/sqlite/ledger.h"
#include "store/sqlite/schema.h"

#include <stdio.h>
#include <unistd.h>

static char path[64];
static Db *db;
static Ledger *ledger;
static Error err;

static void begin(void)
{
    snprintf(path, sizeof path, P_tmpdir "/postern-ledger-XXXXXX");
    CHECK(close(mkstemp(path)) == 0 && sqlite_open(path, DB_WRITE, &db, &err));
    CHECK(schema_prepare(db, &err));
    ledger = ledger_new(db);
    db_begin(db, TIME_NEVER);
}

static void end(void)
{
    CHECK(db_end(db, &err));
    free(ledger);
    db_close(db);
    CHECK(unlink(path) == 0);
}

static void add_rows(Seq first, Seq last)
{
    for (Seq seq = first; seq <= last; seq++) {
        Str text = arena_printf(arena, "row %lld", (long long)seq);
        ledger_add_event(ledger, &(Event){.seq = seq, .id = text, .data = text});
        ledger_add_attempt(ledger, seq, &(Attempt){.event_seq = seq, .response_data = text});
        ledger_add_held(ledger, seq, 2 * seq, (NextState){.due = 3 * seq}, true);
    }
    ledger_flush(ledger);
}

static int64_t count_whole_rows(void)
{
    return db_query_int(db,
                        "SELECT count(*) FROM events e JOIN attempts a ON a.event = e.seq"
                        " JOIN held h ON h.event = e.seq WHERE e.id = 'row ' || e.seq"
                        " AND data = e.id AND response_data = e.id"
                        " AND h.lane = 2 * e.seq AND due = 3 * e.seq AND is_metered",
                        NO_ARGS, -1);
}

TEST(any_number_of_rows_is_stored_whole)
{
    begin();
    for (Seq count = 0, total = 0; count < 40; count++) {
        add_rows(total + 1, total + count);
        total += count;
        CHECK_EQ(count_whole_rows(), total);
    }
    end();
}

TEST(a_refused_row_leaves_nothing_of_its_transaction)
{
    begin();
    add_rows(10, 10);
    add_rows(1, 35);
    CHECK(!db_end(db, &err));
    CHECK_EQ(err.kind, ERR_INTERNAL);

    db_begin(db, TIME_NEVER);
    add_rows(1, 20);
    CHECK_EQ(count_whole_rows(), 20);
    CHECK_EQ(db_query_int(db, "SELECT count(*) FROM events", NO_ARGS, -1), 20);
    end();
}

TEST(a_lane_is_loaded_as_it_was_saved_whichever_others_were_loaded)
{
    enum { LANES = 10000 };
    begin();
    for (LaneId lane = 1; lane <= LANES; lane++) {
        CHECK_EQ(ledger_load_lane(ledger, lane).failures, 0);
        if (lane % 3 == 0)
            ledger_save_lane(ledger, lane, &(LaneState){.failures = 1});
        CHECK_EQ(ledger_load_lane(ledger, lane).failures, lane % 3 == 0);
    }
    for (LaneId lane = LANES; lane >= 1; lane--)
        CHECK_EQ(ledger_load_lane(ledger, lane).failures, lane % 3 == 0);
    end();
}

TEST(a_change_from_elsewhere_is_seen_once_lanes_are_forgotten)
{
    begin();
    CHECK_EQ(ledger_load_lane(ledger, OPERATOR_LANE).failures, 0);
    sqlite_run_script(db, "INSERT INTO lanes (lane, failures) VALUES (-1, 7)");
    ledger_forget_lanes(ledger);
    CHECK_EQ(ledger_load_lane(ledger, OPERATOR_LANE).failures, 7);
    end();
}
