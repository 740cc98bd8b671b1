/* lane_listing.h: the deliveries of one destination that have not arrived, a page at a time.
 * Threads: any; it blocks. A page costs the same however many there are. */
#pragma once

#include "store/progress.h"

typedef struct {
    LaneId lane;
    /* FATE_WAITING lists them soonest first, and then those that wait behind an ordering key. The
     * other fates list them newest first. Delivered ones have no rows, and are not found. */
    Fate fate;
    const Position *after; /* NULL, or a page's `next`. */
    size_t limit;
} LaneQuery;

typedef struct {
    Event event; /* Only its seq, id, topic, time and deliver_at. */
    DeliveryProgress progress;
} ListedDelivery;

/* It can be short, or even empty, before the end of the list. */
typedef struct {
    ListedDelivery *items;
    size_t count;
    bool more;
    Position next;
} LanePage;

MUST_USE bool lane_listing_read(Store *store, const LaneQuery *query, Arena *arena, LanePage *page,
                                Error *err);
