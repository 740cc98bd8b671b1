#include "deliver/senders.h"

#include "base/map.h"

#define MAX_IDLE_BYTES MIB(8) /* Of their destinations; a typical one takes 1 KB. */
#define SWEEP_INTERVAL SECONDS(60)

typedef struct {
    LaneId lane;
    int64_t version;
} SenderKey;

struct OpenSender {
    MapNode node;
    Link idle_link;
    Arena arena; /* Holds this struct too. */
    Destination destination;
    Sender *sender;
    SenderKey key;
    size_t borrowers;
    bool used_since_sweep;
};

struct Senders {
    const Registry *registry;
    const Outbound *outbound;
    Map open;
    List idle; /* Longest idle first. */
    size_t idle_bytes;
    Timer sweep;
};

static void close_longest_idle(Senders *senders)
{
    OpenSender *open = LIST_POP(&senders->idle, OpenSender, idle_link);
    map_remove(&senders->open, &open->node);
    open->sender->close(open->sender);
    senders->idle_bytes -= open->arena.size;
    arena_release(&open->arena);
}

static void sweep(Timer *timer)
{
    Senders *senders = CONTAINER_OF(timer, Senders, sweep);
    while (senders->idle.count &&
           !CONTAINER_OF(senders->idle.first, OpenSender, idle_link)->used_since_sweep)
        close_longest_idle(senders);
    LIST_EACH(open, &senders->idle, OpenSender, idle_link)
        open->used_since_sweep = false;
    if (senders->idle.count)
        timer_start(timer, SWEEP_INTERVAL);
}

Senders *senders_new(const Registry *registry, const Outbound *outbound)
{
    Senders *senders = NEW(Senders);
    senders->registry = registry;
    senders->outbound = outbound;
    timer_init(&senders->sweep, outbound->loop, sweep);
    return senders;
}

void senders_free(Senders *senders)
{
    timer_stop(&senders->sweep);
    while (senders->idle.count)
        close_longest_idle(senders);
    assert(senders->open.count == 0);
    map_free(&senders->open, NULL);
    free(senders);
}

/* It gets a copy, because the tenant that the destination is part of can be a thousand times its
 * size, and would be kept alive in every version that had been sent to. */
static OpenSender *open_sender(Senders *senders, const Destination *destination, Error *err)
{
    Arena arena = {0};
    OpenSender *open = ARENA_NEW(&arena, OpenSender);
    open->arena = arena;
    open->key = (SenderKey){destination->lane, destination->version};
    open->destination = destination_copy_for_sending(&open->arena, destination);
    if (!registry_open_sender(senders->registry, senders->outbound, &open->destination,
                              &open->sender, err)) {
        arena_release(&open->arena);
        return NULL;
    }
    map_insert(&senders->open, &open->node, MAP_KEY(open->key));
    return open;
}

bool senders_borrow(Senders *senders, const Destination *destination, OpenSender **out, Error *err)
{
    SenderKey key = {destination->lane, destination->version};
    OpenSender *open = MAP_FIND(&senders->open, MAP_KEY(key), OpenSender, node);
    if (open && open->borrowers == 0) {
        list_remove(&senders->idle, &open->idle_link);
        senders->idle_bytes -= open->arena.size;
    }
    if (!open && !(open = open_sender(senders, destination, err)))
        return false;
    open->borrowers++;
    open->used_since_sweep = true;
    *out = open;
    return true;
}

void senders_give_back(Senders *senders, OpenSender *open)
{
    if (--open->borrowers > 0)
        return;
    list_push(&senders->idle, &open->idle_link);
    senders->idle_bytes += open->arena.size;
    while (senders->idle_bytes > MAX_IDLE_BYTES)
        close_longest_idle(senders);
    if (!timer_is_running(&senders->sweep))
        timer_start(&senders->sweep, SWEEP_INTERVAL);
}

void sender_send(OpenSender *open, Message *message)
{
    open->sender->send(open->sender, message);
}
