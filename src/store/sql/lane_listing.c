#include "store/lane_listing.h"

#include "store/sql/sql_store.h"

#define MOST_PASSED_OVER 20000 /* Rows of other fates, for one page. */

/* A position's id is this, or else BLOCKED_MARK and an ordering key. */
#define UNBLOCKED STR("-")
#define BLOCKED_MARK STR("+")

#define WITH_EVENTS(rows, order)                  \
    "SELECT found.*, id, topic, time, deliver_at" \
    " FROM (" rows ") found CROSS JOIN events WHERE seq = event ORDER BY " order

typedef struct {
    Db *db;
    const LaneQuery *query;
    Arena *arena;
    LanePage *page;
} Listing;

/* One more than there is room for, to learn whether there are more. */
static SqlValue rows_to_ask(const Listing *listing)
{
    return SQL_INT(listing->query->limit - listing->page->count + 1);
}

static void add_rows(const Listing *listing, Rows rows)
{
    Arena *arena = listing->arena;
    LanePage *page = listing->page;
    while (rows_next(&rows)) {
        page->more = page->count == listing->query->limit;
        if (page->more)
            continue;
        ListedDelivery item = {.progress = {listing->query->lane, .fate = listing->query->fate}};
        item.event.seq = row_int(&rows);
        item.progress.place = (Place)row_int(&rows);
        item.progress.due = row_int(&rows);
        item.progress.attempts = (int)row_int(&rows);
        item.progress.reason = row_copy(&rows, arena);
        Str key = row_str(&rows);
        page->next = (Position){item.progress.due,
                                key.len ? ARENA_CONCAT(arena, BLOCKED_MARK, key) : UNBLOCKED,
                                item.event.seq};
        item.event.id = row_copy(&rows, arena);
        item.event.topic = row_copy(&rows, arena);
        item.event.time = row_int(&rows);
        item.event.deliver_at = row_int(&rows);
        ARENA_APPEND(arena, page->items, page->count, item);
    }
}

/* Those held are bounded, and "+ 0" has a planner read those rather than every delivery. */
static void list_unblocked(const Listing *listing, Position after)
{
    static const char sql[] = WITH_EVENTS(
        "SELECT event, 0 AS place, due, attempts, '' AS reason, '' AS key FROM held"
        " WHERE lane + 0 = $1 AND (due, event) > ($2, $3)"
        " UNION ALL SELECT * FROM (SELECT event, 1, due, attempts, '' AS reason, '' AS key"
        "  FROM waiting WHERE lane = $1 AND (due, event) > ($2, $3)"
        "  ORDER BY due, event LIMIT $4) soonest"
        " ORDER BY due, event LIMIT $4",
        "due, event");
    add_rows(listing, db_query(listing->db, sql,
                               ARGS(SQL_INT(listing->query->lane), SQL_INT(after.time),
                                    SQL_INT(after.seq), rows_to_ask(listing))));
}

static void list_blocked(const Listing *listing, Str key, Seq event)
{
    static const char sql[] =
        WITH_EVENTS("SELECT event, 2 AS place, due, attempts, '' AS reason, key FROM blocked"
                    " WHERE lane = $1 AND (key, event) > ($2, $3) ORDER BY key, event LIMIT $4",
                    "key, event");
    add_rows(listing, db_query(listing->db, sql,
                               ARGS(SQL_INT(listing->query->lane), SQL_STR(key), SQL_INT(event),
                                    rows_to_ask(listing))));
}

static void list_waiting(const Listing *listing)
{
    const Position *given = listing->query->after;
    Position after = given ? *given : (Position){.time = TIME_NONE};
    if (str_drop_prefix(&after.id, BLOCKED_MARK)) {
        list_blocked(listing, after.id, after.seq);
        return;
    }
    list_unblocked(listing, after);
    if (!listing->page->more)
        list_blocked(listing, STR(""), 0);
}

static void list_ended(const Listing *listing)
{
    static const char sql[] = WITH_EVENTS(
        "SELECT event, 0 AS place, 0 AS due, attempts, reason, '' AS key FROM undelivered"
        " WHERE lane = $1 AND event < $2 AND event >= $3 AND fate = $4"
        " ORDER BY event DESC LIMIT $5",
        "event DESC");
    const LaneQuery *query = listing->query;
    SqlValue lane = SQL_INT(query->lane);
    SqlValue before = SQL_INT(query->after ? query->after->seq : INT64_MAX);
    Seq oldest = db_query_int(listing->db,
                              "SELECT event FROM undelivered WHERE lane = $1 AND event < $2"
                              " ORDER BY event DESC LIMIT 1 OFFSET $3",
                              ARGS(lane, before, SQL_INT(MOST_PASSED_OVER)), 0);
    add_rows(listing, db_query(listing->db, sql,
                               ARGS(lane, before, SQL_INT(oldest), SQL_INT(query->fate),
                                    rows_to_ask(listing))));
    if (oldest && !listing->page->more) {
        listing->page->more = true;
        listing->page->next = (Position){.id = UNBLOCKED, .seq = oldest};
    }
}

bool lane_listing_read(Store *store, const LaneQuery *query, Arena *arena, LanePage *page,
                       Error *err)
{
    *page = (LanePage){0};
    Db *db = sql_store_begin(store, err);
    if (db)
        (query->fate == FATE_WAITING ? list_waiting
                                     : list_ended)(&(Listing){db, query, arena, page});
    return db && sql_store_end(store, db, err);
}
