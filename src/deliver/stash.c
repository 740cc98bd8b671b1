#include "deliver/stash.h"

#define NEARBY_SEQS 512

typedef struct {
    Link link;
    Stub stub;
} Entry;

/* The low bits have chosen the shard. */
static size_t queue_of(Str tenant_id)
{
    return (str_hash(tenant_id) >> 16) % STASH_QUEUES;
}

void stash_put(Stash *stash, const Delivery *delivery)
{
    const Event *event = delivery_event(delivery);
    Entry *entry = must(malloc(sizeof *entry));
    entry->stub = (Stub){event->seq, delivery->lane, delivery->ticket, delivery->epoch};
    list_push(&stash->queues[queue_of(event->tenant_id)], &entry->link);
    stash->count++;
}

static Seq oldest_in(const List *queue)
{
    return CONTAINER_OF(queue->first, Entry, link)->stub.event;
}

static Stub pop(Stash *stash, List *queue)
{
    Entry *entry = LIST_POP(queue, Entry, link);
    Stub stub = entry->stub;
    free(entry);
    stash->count--;
    return stub;
}

/* From the next queue that has any, and from every other that has some near those. */
static size_t take_one_turn(Stash *stash, Stub *stubs, size_t limit)
{
    do
        stash->turn = (stash->turn + 1) % STASH_QUEUES;
    while (stash->queues[stash->turn].count == 0);

    Seq middle = oldest_in(&stash->queues[stash->turn]);
    size_t count = 0;
    for (size_t i = 0; i < STASH_QUEUES; i++) {
        List *queue = &stash->queues[(stash->turn + i) % STASH_QUEUES];
        while (count < limit && queue->count && llabs(oldest_in(queue) - middle) <= NEARBY_SEQS)
            stubs[count++] = pop(stash, queue);
    }
    return count;
}

size_t stash_take(Stash *stash, Stub *stubs, size_t limit)
{
    size_t count = 0;
    while (stash->count && count <= limit / 2) /* A turn that is cut short splits its pages. */
        count += take_one_turn(stash, stubs + count, limit - count);
    return count;
}

void stash_clear(Stash *stash)
{
    for (size_t i = 0; i < STASH_QUEUES; i++)
        while (stash->queues[i].count)
            pop(stash, &stash->queues[i]);
}
