#include "otlp/spool.h"

#include "telemetry/meter.h"

static void take(RecordSink *sink, const Record *borrowed)
{
    Spool *spool = CONTAINER_OF(sink, Spool, sink);
    if (spool->count >= spool->capacity) { /* So a dead collector costs no copy and no lock. */
        meter_count(METRIC_OTEL_DROPPED, LABELS(spool->signal));
        return;
    }
    Record *record = record_copy(borrowed);
    pthread_mutex_lock(&spool->lock);
    list_push(&spool->records, &record->link);
    size_t count = spool->records.count;
    spool->count = count;
    bool rings = !spool->is_ringing && (count == 1 || count == spool->batch_size);
    spool->is_ringing |= rings;
    pthread_mutex_unlock(&spool->lock);
    if (rings)
        op_complete(&spool->bell);
}

static void on_bell(Op *op)
{
    Spool *spool = CONTAINER_OF(op, Spool, bell);
    pthread_mutex_lock(&spool->lock);
    spool->is_ringing = false;
    pthread_mutex_unlock(&spool->lock);
    spool->on_news(spool);
}

void spool_init(Spool *spool, Loop *loop, Str signal, const OtelBatching *batching,
                void (*on_news)(Spool *spool))
{
    *spool = (Spool){
        .sink.take = take,
        .signal = signal,
        .capacity = batching->max_queue_size,
        .batch_size = MIN(batching->max_batch_size, batching->max_queue_size),
        .on_news = on_news,
        .bell = {.home = loop, .resume = on_bell},
    };
    pthread_mutex_init(&spool->lock, NULL);
}

void spool_free(Spool *spool)
{
    records_free(&spool->records);
}

List spool_take(Spool *spool)
{
    List batch = {0};
    pthread_mutex_lock(&spool->lock);
    if (spool->records.count <= spool->batch_size)
        batch = list_take(&spool->records);
    while (spool->records.count && batch.count < spool->batch_size)
        list_push(&batch, list_pop(&spool->records));
    spool->count = spool->records.count;
    pthread_mutex_unlock(&spool->lock);
    return batch;
}

void records_free(List *records)
{
    for (Record *record; (record = LIST_POP(records, Record, link));)
        free(record);
}
