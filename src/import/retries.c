/* Each run ends the holds that the last one made, and makes them again from what is pending now. */
#include "import/stages.h"

#include "import/ticker.h"

static bool take_page(Run *run, OutpostRetries retries, LogPage *page, Error *err)
{
    if (!import_page(run, page, err))
        return false;
    PlannedRetry *planned = ARENA_ARRAY(&page->arena, PlannedRetry, page->count);
    size_t count = 0;
    for (size_t i = 0; i < page->count; i++) {
        const Attempt *last = &page->records[i].attempt;
        Placing now =
            census_find(&run->census, &page->arena, last->tenant_id, last->destination_id);
        if (now.exists && now.lane == last->lane)
            planned[count++] = (PlannedRetry){page->records[i].event.seq, last->lane, last->time,
                                              retries.items[page->places[i]].due};
    }
    return (run->options.finalize ? bulk_release_retries : bulk_hold_retries)(
        run->bulk, planned, count, &run->summary->retries.taken, err);
}

static bool take(Run *run, OutpostRetries retries, Error *err)
{
    int64_t *unlogged = &run->summary->retries.unlogged;
    *unlogged += (int64_t)retries.count;
    bool ok = true;
    while (ok && run->log && retries.count) {
        LogPage page = {0};
        ok = outpost_log_find(run->log, retries, &page, err);
        *unlogged -= (int64_t)page.count;
        ok = ok && take_page(run, retries, &page, err);
        size_t done = page.is_full ? page.next_place : retries.count;
        retries = (OutpostRetries){retries.items + done, retries.count - done};
        arena_release(&page.arena);
    }
    return ok;
}

bool import_retries(Run *run, RetryQueue *queue, Error *err)
{
    Ticker ticker = {.what = "Pending retries"};
    bool ok = retry_queue_count(queue, &ticker.total, err) && bulk_end_holds(run->bulk, err);
    while (ok && !queue->scan.is_over) {
        Arena arena = {0};
        OutpostRetries retries = {0};
        ok = retry_queue_next(queue, &arena, &retries, err) && take(run, retries, err);
        ticker_add(&ticker, (int64_t)retries.count);
        arena_release(&arena);
    }
    run->summary->retries.in_source = ticker.done;
    if (ok)
        ticker_end(&ticker);
    return ok;
}
