/* parts.h: what the parts of a batch share. An ask_ function queues statements, and its read_ twin
 * takes their rows, so that those in between travel in the same round trip. */
#pragma once

#include "base/map.h"
#include "store/postgres/batch/batch.h"
#include "store/postgres/rows.h"
#include "store/sql/lanes.h"

typedef struct {
    int64_t event, lane, ticket;
} HoldKey;

typedef struct {
    Change *change;
    Seq seq; /* For its event or attempt. */
    /* Of a Settle: */
    MapNode node;
    HoldKey key;
    bool was_held;
    NextState next;
} Item;

typedef struct {
    Db *db;
    Stamp stamp;
    Arena arena;
    Item *items;
    size_t count;
    int64_t held_growth;
    Map settles;  /* Their items, by key. */
    Map lanes;    /* Those that are locked. */
    Map versions; /* Of the tenants, by id. */
    EventRows events;
    Columns attempts, deliveries, blocked, undelivered, notices;
} Batch;

/* Each gives NULL for a change of another kind. */
#define ACCEPT_OF(item) \
    ((item)->change->kind == CHANGE_ACCEPT ? CONTAINER_OF((item)->change, Accept, change) : NULL)
#define SETTLE_OF(item) \
    ((item)->change->kind == CHANGE_SETTLE ? CONTAINER_OF((item)->change, Settle, change) : NULL)
#define CLAIM_OF(item) \
    ((item)->change->kind == CHANGE_CLAIM ? CONTAINER_OF((item)->change, Claim, change) : NULL)

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name to declare. */
#define BATCH_EACH(item, batch) \
    for (Item *item = (batch)->items; item < (batch)->items + (batch)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* rows.c */
Item *batch_next_item(Batch *batch, Rows *rows); /* For rows that start with an item's index. */
void batch_add_delivery(Batch *batch, Seq event, LaneId lane, NextState state, Stamp stamp);

/* locks.c */
Rows ask_lanes(Batch *batch);
void read_lanes(Batch *batch, Rows rows);
LaneState batch_lane_state(const Batch *batch, LaneId lane);
void review_lanes(Batch *batch); /* Once the settles are known. */

/* settles.c */
Rows ask_let_go(Batch *batch);
void read_let_go(Batch *batch, Rows rows);
void change_tenants(Batch *batch);
void add_settles(Batch *batch);

/* claims.c */
typedef struct {
    Rows held, remaining;
} Claimed;

Rows ask_gauges(Batch *batch);
void read_gauges(Batch *batch, Rows rows);
Claimed ask_claims(Batch *batch);
void read_claims(Batch *batch, Claimed claimed);

/* accepts.c */
void find_duplicates(Batch *batch);
void add_accepts(Batch *batch);

/* keys.c */
Rows ask_successors(Batch *batch);
void read_successors(Batch *batch, Rows rows);
void place_deliveries(Batch *batch); /* Of the events that are to be stored. */
