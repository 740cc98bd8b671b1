/* board.h: the schedule as Redis holds it, and one node's view of when its head is due.
 * Threads: one at a time. Calls that take an Error block, as the client's do. */
#pragma once

#include "redis/client.h"
#include "schedule/ledger.h"

#define BOARD_BATCH 512 /* The most notes in one write or renewal. */

typedef struct Board Board;

/* The client is borrowed. */
Board *board_new(RedisClient *client, Str deployment_id, int database, Micros lease);
void board_free(Board *board);

typedef struct {
    bool may_evict;
    Micros clock_ahead; /* Of this machine's. */
} BoardFacts;

/* What board_greet() checks, with no change to any key. */
MUST_USE bool board_examine(Board *board, BoardFacts *facts, Error *err);
/* Checks that the server can and will do all that the board asks of it, and reads its clock. */
MUST_USE bool board_greet(Board *board, Error *err);

/* Arms lanes and ends leases. */
MUST_USE bool board_write(Board *board, Notes notes, Error *err);
/* Extends those of the leases that are still this node's. */
MUST_USE bool board_renew(Board *board, Notes leases, Error *err);
/* Leases a batch of due lanes. If none is due, that costs one command. */
MUST_USE bool board_claim(Board *board, Arena *arena, Notes *leases, Error *err);

/* Asks to hear when another node brings the head forward. A refusal is only logged. */
MUST_USE bool board_subscribe(Board *board, Error *err);
MUST_USE bool board_read_news(Board *board, Error *err); /* Does not block. */

/* When the first lane is due, as far as this node has heard, by the monotonic clock. */
Micros board_head_due(const Board *board);
/* Whether Redis may have lost lanes since this was last asked. */
bool board_take_doubt(Board *board);
