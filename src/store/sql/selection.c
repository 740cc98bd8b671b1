#include "store/selection.h"

#include "store/sql/progress.h"
#include "store/sql/sql_store.h"

#define FEWEST_ROWS 50 /* To look at, however few are wanted. */
#define MOST_EVENTS 500
#define WIDEST_SPAN 50000 /* Of seqs, within which other lanes' deliveries are stepped over. */

typedef struct {
    Store *store;
    const Selection *selection;
    Walk *walk;
    size_t limit; /* Of the picks, when this step is over. */
    Arena *arena;
    Picks *picks;
} Step;

bool selection_fix(Store *store, Selection *selection, Error *err)
{
    Db *db = sql_store_begin(store, err);
    if (db)
        selection->last_event = db_query_int(db, "SELECT max(seq) FROM events", NO_ARGS, 0);
    selection->as_of = clock_wall();
    return db && sql_store_end(store, db, err);
}

static bool wants(const Selection *selection, DeliveryState state)
{
    return selection->states & STATE_BIT(state);
}

/* Delivered ones come first, or those that a replay has just delivered would be found again. */
Walk walk_start(const Selection *selection, LaneId lane)
{
    if (selection->states & UNFINISHED_STATES)
        return (Walk){lane, WALK_UNFINISHED, .after.seq = selection->last_event + 1};
    return (Walk){lane,
                  .stage = wants(selection, STATE_DELIVERED) ? WALK_DELIVERED : WALK_UNDELIVERED};
}

static void end_stage(const Step *step)
{
    Walk *walk = step->walk;
    bool goes_on =
        walk->stage == WALK_DELIVERED && step->selection->states != STATE_BIT(STATE_DELIVERED);
    *walk = (Walk){.lane = walk->lane, .stage = goes_on ? WALK_UNDELIVERED : WALK_OVER};
}

/* A time that has yet to come was written before the clock was set back. */
static bool is_after_request(const Selection *selection, Micros time)
{
    return time > selection->as_of && time <= clock_wall() + CLOCK_SKEW;
}

static size_t room(const Step *step)
{
    return step->limit - step->picks->count;
}

static void pick(const Step *step, const Event *event, LaneId lane, int attempts)
{
    Arena *arena = step->arena;
    ARENA_APPEND(
        arena, step->picks->items, step->picks->count,
        ((Pick){event->seq, lane, arena_copy(arena, event->tenant_id),
                arena_copy(arena, event->ordering_key), event_not_before(event), attempts}));
}

/* Deliveries that have rows of their own. */

#define WITH_EVENTS(rows, order)                                                    \
    "SELECT found.*, tenant_id, topic, time, accepted_at, deliver_at, ordering_key" \
    " FROM (" rows ") found CROSS JOIN events WHERE seq = event ORDER BY " order

static bool has_event(const Selection *selection, const Event *event)
{
    return event->tenant_id.len &&
           (!selection->tenant_id.len || str_eq(selection->tenant_id, event->tenant_id)) &&
           selection->from <= event->time && event->time <= selection->until &&
           (!selection->topics.count || str_list_has(selection->topics, event->topic));
}

static void consider_row(const Step *step, Rows *row)
{
    const Selection *selection = step->selection;
    Walk *walk = step->walk;
    Event event = {.seq = walk->after.seq = row_int(row)};
    LaneId lane = walk->after_lane = row_int(row);
    Fate fate = (Fate)row_int(row);
    int attempts = (int)row_int(row);
    Micros ended_at = row_int(row);
    event.tenant_id = row_str(row);
    event.topic = row_str(row);
    event.time = row_int(row);
    event.accepted_at = row_int(row);
    event.deliver_at = row_int(row);
    event.ordering_key = row_str(row);
    bool is_scheduled = event_not_before(&event) > selection->as_of;
    if (!is_after_request(selection, ended_at) && has_event(selection, &event) &&
        wants(selection, delivery_state_of(fate, attempts, is_scheduled)))
        pick(step, &event, lane, attempts);
}

static size_t rows_to_ask(const Step *step)
{
    return MAX(room(step), FEWEST_ROWS);
}

/* False if there may be more. */
static bool consider_all(const Step *step, Rows rows)
{
    size_t asked = rows_to_ask(step), seen = 0;
    for (; rows_next(&rows); seen++) {
        if (!room(step))
            return false;
        consider_row(step, &rows);
    }
    return seen < asked;
}

static void walk_undelivered(const Step *step, Db *db)
{
    Rows rows = db_query(db,
                         WITH_EVENTS("SELECT event, lane, fate, attempts, ended_at FROM undelivered"
                                     " WHERE (lane, event) > ($1, $2) AND (lane, event) <= ($1, $3)"
                                     " ORDER BY lane, event LIMIT $4",
                                     "event"),
                         ARGS(SQL_INT(step->walk->lane), SQL_INT(step->walk->after.seq),
                              SQL_INT(step->selection->last_event), SQL_INT(rows_to_ask(step))));
    if (consider_all(step, rows))
        end_stage(step);
}

/* By event, since that is the only order in which a delivery keeps its place as it is retried. */
static void walk_unfinished(const Step *step, Db *db)
{
    Walk *walk = step->walk;
    SqlValue oldest = SQL_INT(walk->after.seq - WIDEST_SPAN);
    Rows rows = db_query(
        db,
        WITH_EVENTS("SELECT event, lane, 0 AS fate, attempts, 0 AS ended_at FROM pending"
                    " WHERE (event, lane) < ($1, $2) AND event >= $3 AND $4 IN (0, lane + 0)"
                    " AND ($5 = '' OR lane IN (SELECT lane FROM destinations WHERE tenant_id = $5))"
                    " ORDER BY event DESC, lane DESC LIMIT $6",
                    "event DESC, lane DESC"),
        ARGS(SQL_INT(walk->after.seq), SQL_INT(walk->after_lane), oldest, SQL_INT(walk->lane),
             SQL_STR(step->selection->tenant_id), SQL_INT(rows_to_ask(step))));
    if (!consider_all(step, rows))
        return;
    Seq next =
        db_query_int(db, "SELECT event FROM pending WHERE event < $1 ORDER BY event DESC LIMIT 1",
                     ARGS(oldest), 0);
    *walk = (Walk){walk->lane, next ? WALK_UNFINISHED : WALK_OVER, .after.seq = next + 1};
}

/* Those that were delivered have none, and are found through the tenant's log. The destination's
 * would leave out those that were skipped at first. */

static bool went_to(const Step *step, const Event *event)
{
    Json *lanes = json_parse_own(step->arena, event->lanes);
    LaneId lane;
    JSON_EACH_ITEM(item, lanes)
        if (json_to_int(item, &lane) && lane == step->walk->lane)
            return true;
    return false;
}

static const DeliveryProgress *find_delivered(const Step *step, Db *db, const Event *event)
{
    if (event->seq > step->selection->last_event || !has_event(step->selection, event) ||
        !went_to(step, event))
        return NULL;
    DeliveryProgress *deliveries;
    size_t count = progress_read_event(db, event, step->arena, &deliveries);
    for (size_t i = 0; i < count; i++)
        if (deliveries[i].lane == step->walk->lane && deliveries[i].fate == FATE_DELIVERED)
            return &deliveries[i];
    return NULL;
}

/* One that was attempted after the request had not been delivered by then, and is dropped. */
static void apply_attempt(const Step *step, size_t first, const Attempt *attempt)
{
    Picks *picks = step->picks;
    for (size_t i = first; i < picks->count; i++) {
        Pick *item = &picks->items[i];
        if (item->event != attempt->event_seq)
            continue;
        item->attempts = MAX(item->attempts, attempt->number);
        if (is_after_request(step->selection, attempt->time))
            *item = picks->items[--picks->count];
        return;
    }
}

static bool apply_attempts(const Step *step, size_t first, LogQuery query, Error *err)
{
    Position last;
    for (AttemptPage page = {.more = true}; page.more;) {
        if (!store_list_attempts(step->store, &query, step->arena, &page, err))
            return false;
        for (const Attempt *attempt = page.attempts; attempt < page.attempts + page.count;
             attempt++) {
            last = (Position){attempt->time, attempt->id, attempt->seq};
            query.page.after = &last;
            apply_attempt(step, first, attempt);
        }
    }
    return true;
}

static bool walk_log(const Step *step, Error *err)
{
    const Selection *selection = step->selection;
    Walk *walk = step->walk;
    LogQuery events = {
        .page = {true, walk->after.seq ? &walk->after : NULL, MIN(rows_to_ask(step), MOST_EVENTS)},
        .from = selection->from,
        .until = selection->until,
        .tenant_ids = {&selection->tenant_id, 1},
    };
    EventPage page;
    Db *db;
    if (!store_list_events(step->store, &events, step->arena, &page, err) ||
        !(db = sql_store_begin(step->store, err)))
        return false;

    LogQuery attempts = {.page.limit = QUERY_MAX_VALUES,
                         .from = TIME_NONE,
                         .until = TIME_NEVER,
                         .tenant_ids = events.tenant_ids};
    size_t first = step->picks->count, seen = 0;
    for (; seen < page.count && room(step); seen++) {
        const Event *event = &page.events[seen];
        walk->after = (Position){event->time, event->id, event->seq};
        const DeliveryProgress *delivery = find_delivered(step, db, event);
        if (!delivery)
            continue;
        pick(step, event, walk->lane, 0);
        ARENA_APPEND(step->arena, attempts.event_ids.items, attempts.event_ids.count, event->id);
        attempts.destination_ids = (StrList){&delivery->destination_id, 1};
    }
    if (seen == page.count && !page.more)
        end_stage(step);
    return sql_store_end(step->store, db, err) &&
           (!attempts.event_ids.count || apply_attempts(step, first, attempts, err));
}

bool walk_on(Store *store, const Selection *selection, Walk *walk, size_t wanted, Arena *arena,
             Picks *picks, Error *err)
{
    Step step = {store, selection, walk, picks->count + wanted, arena, picks};
    if (walk->stage == WALK_DELIVERED)
        return walk_log(&step, err);
    Db *db = sql_store_begin(store, err);
    if (db)
        (walk->stage == WALK_UNDELIVERED ? walk_undelivered : walk_unfinished)(&step, db);
    return db && sql_store_end(store, db, err);
}
