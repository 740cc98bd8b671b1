/* Outpost writes its log late, and in no order. So a run has no place to carry on from. It compares
 * each period's fingerprint with the one noted when it was last read, and reads those that differ.
 */
#include "import/stages.h"

#include "base/buf.h"
#include "base/encoding.h"
#include "base/json.h"
#include "base/thread.h"
#include "import/ticker.h"

#define MOST_ROWS_PER_STRETCH 1000000 /* A statement may have to pass over all of them. */

static Str lanes_of(const Census *census, Arena *arena, const Event *event)
{
    Buf lanes = {0};
    Json *ids = json_parse_own(arena, event->matched_ids);
    JSON_EACH_ITEM(id, ids) {
        LaneId lane = census_find(census, arena, event->tenant_id, json_str(id)).lane;
        buf_add_char(&lanes, lanes.len ? ',' : '[');
        buf_add(&lanes, decimal_encode(arena, lane));
    }
    if (lanes.len)
        buf_add_char(&lanes, ']');
    return buf_finish(&lanes, arena);
}

static void place(const Census *census, Arena *arena, HistoryRecord *record)
{
    Attempt *attempt = &record->attempt;
    Placing placing = census_find(census, arena, record->event.tenant_id, attempt->destination_id);
    record->event.lanes = lanes_of(census, arena, &record->event);
    attempt->lane = placing.lane;
    if (!attempt->destination_type.len)
        attempt->destination_type = placing.type;
}

/* Counts it, if so. */
static bool is_left_out(Run *run, StrMap erased, Arena *arena, Str tenant_id)
{
    /* Deployments that share a database share its log, and no row says whose it is. */
    bool may_be_shared = run->options.source->deployment_id.len;
    if (erased.count && strmap_has(erased, notes_alias(arena, tenant_id)))
        run->summary->erased_rows++;
    else if (may_be_shared && !census_has_tenant(&run->census, tenant_id))
        run->summary->foreign_rows++;
    else
        return false;
    return true;
}

bool import_page(Run *run, LogPage *page, Error *err)
{
    StrMap erased; /* Read afresh, since a server may be erasing. */
    if (!notes_read(run->options.store, NOTES_ON_ERASED, &page->arena, &erased, err))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < page->count; i++) {
        if (is_left_out(run, erased, &page->arena, page->records[i].event.tenant_id))
            continue;
        page->places[kept] = page->places[i];
        page->records[kept] = page->records[i];
        place(&run->census, &page->arena, &page->records[kept++]);
    }
    run->summary->damaged_rows += (int64_t)page->damaged;
    page->count = kept;
    return bulk_add_history(run->bulk, page->records, page->count, &run->summary->added, err);
}

/* The next page is read while this one is stored. */
typedef struct {
    OutpostLog *log;
    LogCursor cursor;
    LogPage page;
    bool ok;
    Error err;
} Fetch;

static void *fetch_page(void *arg)
{
    Fetch *fetch = arg;
    fetch->ok = outpost_log_read(fetch->log, fetch->cursor, &fetch->page, &fetch->err);
    return NULL;
}

typedef struct {
    Run *run;
    LogTable table;
    Str subject;
    const Period *next, *end; /* Those of the present stretch that have yet to be noted. */
    Ticker ticker;
    int64_t rows_noted;
} Stage;

static Str key_of(Arena *arena, const Period *period)
{
    return decimal_encode(arena, period->from / SECONDS(1));
}

static bool note_progress(Stage *stage, LogPage *page, Error *err)
{
    StrPair *notes = NULL;
    size_t count = 0;
    for (; stage->next < stage->end && (!page->is_full || stage->next->until <= page->next.time);
         stage->next++) {
        ARENA_APPEND(&page->arena, notes, count,
                     ((StrPair){key_of(&page->arena, stage->next), stage->next->fingerprint}));
        stage->rows_noted += stage->next->rows;
    }
    ticker_add(&stage->ticker, MAX((int64_t)page->count, stage->rows_noted - stage->ticker.done));
    return !count ||
           bulk_write_notes(stage->run->bulk, stage->subject, strmap_from_pairs(notes, count), err);
}

static bool import_stretch(Stage *stage, Error *err)
{
    Fetch fetch = {.log = stage->run->log,
                   .cursor = {stage->table, stage->next->from, stage->end[-1].until, STR("")}};
    fetch_page(&fetch);
    bool ok = true;
    while (ok && fetch.ok) {
        LogPage page = fetch.page;
        fetch = (Fetch){.log = fetch.log, .cursor = page.next};
        pthread_t reader = page.is_full ? thread_start("import-read", fetch_page, &fetch) : 0;
        ok = import_page(stage->run, &page, err) && note_progress(stage, &page, err);
        if (page.is_full)
            pthread_join(reader, NULL);
        arena_release(&page.arena);
    }
    arena_release(&fetch.page.arena);
    if (ok && fetch.err.kind != ERR_NONE)
        *err = fetch.err;
    return ok && fetch.err.kind == ERR_NONE;
}

static bool has_changed(StrMap notes, Arena *arena, const Period *period)
{
    return !str_eq(strmap_get(notes, key_of(arena, period)), period->fingerprint);
}

static bool import_changed(Stage *stage, const Survey *survey, StrMap notes, Arena *arena,
                           Error *err)
{
    for (size_t i = 0; i < survey->count; i++)
        if (has_changed(notes, arena, &survey->periods[i]))
            stage->ticker.total += survey->periods[i].rows;

    for (size_t first = 0; first < survey->count;) {
        size_t end = first;
        for (int64_t rows = 0; end < survey->count && rows < MOST_ROWS_PER_STRETCH &&
                               has_changed(notes, arena, &survey->periods[end]);)
            rows += survey->periods[end++].rows;
        stage->next = &survey->periods[first];
        stage->end = &survey->periods[end];
        if (end > first && !import_stretch(stage, err))
            return false;
        first = MAX(end, first + 1);
    }
    stage->ticker.done = stage->ticker.total;
    ticker_end(&stage->ticker);
    return true;
}

bool import_history(Run *run, const Survey *survey, Error *err)
{
    bool is_events = survey->table == LOG_OF_EVENTS;
    Stage stage = {
        .run = run,
        .table = survey->table,
        .subject = is_events ? NOTES_ON_EVENTS : NOTES_ON_ATTEMPTS,
        .ticker.what = is_events ? "Events to check" : "Attempts, with their events",
    };
    Arena arena = {0};
    StrMap notes;
    bool ok = notes_read(run->options.store, stage.subject, &arena, &notes, err) &&
              import_changed(&stage, survey, notes, &arena, err);
    arena_release(&arena);
    return ok;
}
