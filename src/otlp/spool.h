/* spool.h: a bounded queue of records, from any thread to the exporter's loop. */
#pragma once

#include "base/loop.h"
#include "config/settings.h"
#include "telemetry/record.h"

#include <pthread.h>

typedef struct Spool {
    RecordSink sink; /* For the producers. A record that finds no room is counted, and dropped. */
    Str signal;
    size_t capacity, batch_size;
    /* Called on the loop when it has ceased to be empty, or has gained a whole batch. */
    void (*on_news)(struct Spool *spool);

    Op bell;
    atomic_size_t count;
    pthread_mutex_t lock;
    List records;
    bool is_ringing;
} Spool;

void spool_init(Spool *spool, Loop *loop, Str signal, const OtelBatching *batching,
                void (*on_news)(Spool *spool));
void spool_free(Spool *spool); /* A zeroed one is fine. */
List spool_take(Spool *spool); /* The oldest batch, for records_free(). */
void records_free(List *records);
