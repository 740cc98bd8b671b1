/* batch.h: applies any number of changes in a fixed, small number of statements. */
#pragma once

#include "store/change.h"
#include "store/postgres/wire.h"
#include "store/sql/db.h"

/* Stamped on each delivery that a batch makes held. A Settle must present the same stamp. */
typedef struct {
    int64_t owner, ticket;
} Stamp;

/* In the caller's transaction. Returns by how many the deliveries that this node holds grow. */
int64_t batch_apply(Db *db, const List *changes, Stamp stamp);
/* Stores operator events, from rows of EVENT_ARGS, and empties the columns. */
void batch_send_notices(Db *db, Columns *notices);
