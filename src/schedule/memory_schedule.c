#include "schedule/memory_schedule.h"

#include "base/map.h"
#include "base/thread.h"
#include "model/lane.h"

#define ON_LEASE SIZE_MAX

typedef struct {
    MapNode node;
    LaneId lane;
    Micros due;      /* On lease: the earliest time that it has been armed for since. */
    size_t position; /* In the heap, or ON_LEASE. */
    size_t tenant_id_length;
    char tenant_id[];
} Entry;

typedef struct {
    Schedule schedule;
    Micros longest_sleep;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    Map entries;
    Entry **heap;
    size_t count, capacity;
    ScheduleListener listener;
    Micros lead; /* The most that the wall clock has been seen ahead of the monotonic one. */
    bool stopping;
} MemorySchedule;

static MemorySchedule *lock(Schedule *schedule)
{
    MemorySchedule *self = CONTAINER_OF(schedule, MemorySchedule, schedule);
    pthread_mutex_lock(&self->lock);
    return self;
}

static void place(MemorySchedule *self, Entry *entry, size_t position)
{
    self->heap[position] = entry;
    entry->position = position;
}

static void sift_up(MemorySchedule *self, Entry *entry)
{
    size_t at = entry->position;
    for (; at > 0 && entry->due < self->heap[(at - 1) / 2]->due; at = (at - 1) / 2)
        place(self, self->heap[(at - 1) / 2], at);
    place(self, entry, at);
    if (at == 0)
        pthread_cond_signal(&self->changed);
}

static void push(MemorySchedule *self, Entry *entry)
{
    if (self->count == self->capacity) {
        self->capacity = MAX(2 * self->capacity, 64);
        self->heap = must(reallocarray(self->heap, self->capacity, sizeof(Entry *)));
    }
    entry->position = self->count++;
    sift_up(self, entry);
}

static Entry *pop(MemorySchedule *self)
{
    Entry *top = self->heap[0], *last = self->heap[--self->count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < self->count; at = child) {
        if (child + 1 < self->count && self->heap[child + 1]->due < self->heap[child]->due)
            child++;
        if (last->due <= self->heap[child]->due)
            break;
        place(self, self->heap[child], at);
    }
    place(self, last, at);
    return top;
}

static void add_entry(MemorySchedule *self, LaneRef lane, Micros due)
{
    Entry *entry = must(malloc(sizeof *entry + lane.tenant_id.len));
    *entry = (Entry){.lane = lane.id, .due = due, .tenant_id_length = lane.tenant_id.len};
    if (lane.tenant_id.len)
        memcpy(entry->tenant_id, lane.tenant_id.ptr, lane.tenant_id.len);
    map_insert(&self->entries, &entry->node, MAP_KEY(entry->lane));
    push(self, entry);
}

static Micros note_lead(MemorySchedule *self)
{
    Micros lead = clock_wall() - clock_monotonic();
    self->lead = MAX(self->lead, lead);
    return lead;
}

/* What was armed for "now" or "soon" would wait for as long as the step. */
static void doubt_if_clock_went_back(MemorySchedule *self)
{
    Micros lead = note_lead(self);
    if (lead >= self->lead - CLOCK_SKEW)
        return;
    self->lead = lead;
    if (self->listener.on_doubt)
        self->listener.on_doubt(self->listener.context);
}

static void arm(Schedule *schedule, LaneRef lane, Micros due)
{
    MemorySchedule *self = lock(schedule);
    note_lead(self);
    Entry *entry = MAP_FIND(&self->entries, MAP_KEY(lane.id), Entry, node);
    if (!entry) {
        add_entry(self, lane, due);
    } else if (due < entry->due) {
        entry->due = due;
        if (entry->position != ON_LEASE)
            sift_up(self, entry);
    }
    pthread_mutex_unlock(&self->lock);
}

static void hand_back(Schedule *schedule, LaneRef lane, Micros next_due)
{
    MemorySchedule *self = lock(schedule);
    Entry *entry = MAP_FIND(&self->entries, MAP_KEY(lane.id), Entry, node);
    assert(entry && entry->position == ON_LEASE);
    entry->due = MIN(entry->due, next_due);
    if (entry->due != TIME_NEVER) {
        push(self, entry);
    } else {
        map_remove(&self->entries, &entry->node);
        free(entry);
    }
    pthread_mutex_unlock(&self->lock);
}

static void *monitor(void *schedule)
{
    MemorySchedule *self = lock(schedule);
    while (!self->stopping) {
        if (self->count == 0 || !self->listener.on_due) {
            pthread_cond_wait(&self->changed, &self->lock);
            continue;
        }
        doubt_if_clock_went_back(self);
        Micros now = clock_wall(), due = self->heap[0]->due;
        if (due > now) {
            thread_wait_until(&self->changed, &self->lock,
                              clock_monotonic() + MIN(due - now, self->longest_sleep));
            continue;
        }
        Entry *entry = pop(self);
        entry->position = ON_LEASE;
        entry->due = TIME_NEVER;
        self->listener.on_due(self->listener.context,
                              (LaneRef){entry->lane, {entry->tenant_id, entry->tenant_id_length}});
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static void listen_to(Schedule *schedule, ScheduleListener listener)
{
    MemorySchedule *self = lock(schedule);
    self->listener = listener;
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

static bool is_healthy(Schedule *schedule)
{
    (void)schedule;
    return true;
}

static void free_entry(MapNode *node)
{
    free(CONTAINER_OF(node, Entry, node));
}

static void close_schedule(Schedule *schedule)
{
    MemorySchedule *self = lock(schedule);
    self->stopping = true;
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);
    map_free(&self->entries, free_entry);
    free(self->heap);
    free(self);
}

static const ScheduleOps memory_ops = {
    .listen = listen_to,
    .arm = arm,
    .hand_back = hand_back,
    .is_healthy = is_healthy,
    .close = close_schedule,
};

Schedule *memory_schedule_new(Micros longest_sleep)
{
    MemorySchedule *self = NEW(MemorySchedule);
    self->schedule.ops = &memory_ops;
    self->longest_sleep = longest_sleep;
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, NULL);
    self->thread = thread_start("schedule", monitor, &self->schedule);
    return &self->schedule;
}
