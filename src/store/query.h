/* query.h: asking a store for a page of tenants, events or attempts. */
#pragma once

#include "model/delivery.h"

#define QUERY_MAX_VALUES 1000 /* In each list of a query. */

/* A row's place in its list, which is sorted by these three. Tenants have no seq. */
typedef struct {
    Micros time;
    Str id;
    Seq seq;
} Position;

static inline int position_cmp(const Position *a, const Position *b)
{
    if (a->time != b->time)
        return a->time > b->time ? 1 : -1;
    int order = str_cmp(a->id, b->id);
    return order ? order : (a->seq > b->seq) - (a->seq < b->seq);
}

typedef struct {
    bool ascending;
    const Position *after; /* Exclusive, in the direction of travel. NULL starts at the edge. */
    size_t limit;
} PageRequest;

/* In each query an empty list allows anything, and the values within a list are alternatives. */

typedef struct {
    PageRequest page; /* By created_at. */
    StrList ids;
    Str id_part; /* Unless empty, the id must contain it, whatever the case of its ASCII letters. */
} TenantQuery;

typedef struct {
    Position *positions; /* Load each tenant by its id. */
    size_t count;
    bool more;
    int64_t total; /* On all pages. */
} TenantPage;

typedef struct {
    PageRequest page;
    Micros from, until; /* Inclusive. TIME_NONE and TIME_NEVER leave them open. */
    StrList ids, tenant_ids, destination_ids, topics;
    bool with_data; /* Otherwise an event's data is left empty. */

    /* For attempts only. */
    StrList event_ids, destination_types;
    Seq event_seq; /* Unless 0, it narrows event_ids to one event. */
    Str status;    /* "success" or "failed". Any other text matches nothing. */
    bool with_event, with_response_data;
} LogQuery;

/* A page of very large rows ends before its limit, with `more` set. */
typedef struct {
    Event *events;
    size_t count;
    bool more;
} EventPage;

typedef struct {
    Attempt *attempts;
    Event *events; /* With with_event: the event of each attempt. */
    size_t count;
    bool more;
} AttemptPage;
