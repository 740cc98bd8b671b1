/* A lane's row is the lock on its state, its limits and its ordering keys. A lane that only
 * succeeds needs none of them, and its batches never wait for another node's. */
#include "store/postgres/batch/parts.h"

typedef struct {
    MapNode node;
    LaneId id;
    LaneState state;
    bool is_changed;
} LockedLane;

static void want(Columns *lanes, LaneId lane, bool in_any_case)
{
    columns_add_row(lanes, ARGS(SQL_INT(lane), SQL_BOOL(in_any_case)));
}

/* In one order, so that two nodes cannot deadlock. */
Rows ask_lanes(Batch *batch)
{
    Columns lanes = {0};
    BATCH_EACH(item, batch)
    {
        const Accept *accept = ACCEPT_OF(item);
        const Settle *settle = SETTLE_OF(item);
        const Claim *claim = CLAIM_OF(item);
        for (size_t i = 0; accept && accept->event->ordering_key.len && i < accept->count; i++)
            want(&lanes, accept->placements[i].lane, true);
        if (settle && (settle->attempt || transition_needs_lane(settle)))
            want(&lanes, settle->delivery->lane, transition_needs_lane(settle));
        if (claim && claim->is_gated && !claim->limits.is_paused)
            want(&lanes, claim->lane.id, true);
    }
    return postgres_send(
        batch->db,
        "INSERT INTO lanes (lane) SELECT DISTINCT id FROM unnest($1, $2) asked (id, needed)"
        " WHERE needed OR (SELECT failing_since FROM lanes WHERE lane = id) <> 0"
        " ORDER BY id ON CONFLICT (lane) DO UPDATE SET spent = lanes.spent"
        " RETURNING lane, " LANE_COLUMNS,
        &lanes, NO_ARGS);
}

void read_lanes(Batch *batch, Rows rows)
{
    while (rows.cursor && rows_next(&rows)) {
        LockedLane *lane = ARENA_NEW(&batch->arena, LockedLane);
        lane->id = row_int(&rows);
        lane->state = lanes_read_state(&rows);
        map_insert(&batch->lanes, &lane->node, MAP_KEY(lane->id));
    }
}

static LockedLane *find(const Batch *batch, LaneId id)
{
    return MAP_FIND(&batch->lanes, MAP_KEY(id), LockedLane, node);
}

LaneState batch_lane_state(const Batch *batch, LaneId lane)
{
    const LockedLane *locked = find(batch, lane);
    return locked ? locked->state : (LaneState){0};
}

static void save(Batch *batch, LockedLane **lanes, size_t count)
{
    Columns rows = {0};
    for (size_t i = 0; i < count; i++)
        columns_add_row(&rows, LANE_ARGS(lanes[i]->id, &lanes[i]->state));
    postgres_insert(batch->db, "lanes", &rows,
                    "ON CONFLICT (lane) DO UPDATE SET (" LANE_COLUMNS ") ="
                    " (SELECT " LANE_COLUMNS " FROM (SELECT excluded.*) new)");
}

void review_lanes(Batch *batch)
{
    LockedLane **changed = NULL;
    size_t count = 0;
    BATCH_EACH(item, batch)
    {
        Settle *settle = SETTLE_OF(item);
        if (!settle || !item->was_held)
            continue;
        LockedLane *lane = find(batch, settle->delivery->lane);
        LaneState untroubled = {0};
        if (transition_review(settle, lane ? &lane->state : &untroubled) && lane &&
            !lane->is_changed) {
            lane->is_changed = true;
            ARENA_APPEND(&batch->arena, changed, count, lane);
        }
    }
    save(batch, changed, count);
}
