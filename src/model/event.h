/* event.h: what a platform publishes. An Event only borrows its text; a SharedEvent owns it. */
#pragma once

#include "base/clock.h"

#include <stdatomic.h>

/* A place in the store's history. Never reused, whereas event ids can recur. */
typedef int64_t Seq;

typedef struct {
    Seq seq; /* 0 until it is stored. */
    Str id, tenant_id, topic;
    Micros time; /* The publisher's. It decides nothing. */
    Micros accepted_at;
    Micros deliver_at; /* When the first attempts fall due. */
    bool eligible_for_retry;
    Str ordering_key, traceparent;
    Str matched_ids; /* JSON array: the destinations that it is for. */
    Str skipped_ids; /* JSON array, or empty: those that it matched while they were disabled. */
    Str lanes;       /* JSON array: the lanes of the first, then those of the second. */
    Str metadata;    /* JSON object of strings, or empty. */
    Str data;        /* JSON object, byte for byte as published. */
} Event;

/* 0 unless it was scheduled. Any other is due at once, even after the clock has been set back. */
static inline Micros event_not_before(const Event *event)
{
    return event->deliver_at > event->accepted_at ? event->deliver_at : 0;
}

/* Of an operator event about that tenant, by which it can be found when the tenant is erased. */
Str notice_metadata(Arena *arena, Str tenant_id);

/* One copy serves every delivery of a fan-out. Read-only once stored, so any thread may share it.
 */
typedef struct {
    Event event;
    size_t size; /* Of the whole allocation. */
    atomic_int references;
} SharedEvent;

SharedEvent *event_share(const Event *event); /* Copies it. */
SharedEvent *event_retain(SharedEvent *shared);
void event_release(SharedEvent *shared); /* NULL is fine. */
