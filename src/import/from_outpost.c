#include "import/stages.h"

#include "base/log.h"
#include "import/outpost/directory.h"

#define STATE STR("state")
#define BEGUN STR("begun")
#define FINALIZED STR("finalized")

static bool open_log(const OutpostSource *source, OutpostLog **log, Error *err)
{
    return !source->postgres_url.len || outpost_log_open(source->postgres_url, log, err);
}

bool outpost_check(const OutpostSource *source, Error *err)
{
    OutpostLog *log = NULL;
    bool ok = directory_check(source, err) && open_log(source, &log, err);
    outpost_log_close(log);
    return ok;
}

typedef struct {
    Arena arena;
    Survey attempts, events;
} Surveys;

static bool survey(OutpostLog *log, Surveys *surveys, HistoryCount *count, Error *err)
{
    if (log &&
        (!outpost_log_survey(log, LOG_OF_ATTEMPTS, &surveys->arena, &surveys->attempts, err) ||
         !outpost_log_survey(log, LOG_OF_EVENTS, &surveys->arena, &surveys->events, err)))
        return false;
    *count = (HistoryCount){surveys->events.rows, surveys->attempts.rows};
    return true;
}

bool outpost_measure(const OutpostSource *source, ImportSummary *summary, Error *err)
{
    OutpostLog *log = NULL;
    Surveys surveys = {0};
    RetryQueue queue = {.source = source};
    bool ok = open_log(source, &log, err) && survey(log, &surveys, &summary->in_source, err) &&
              keyspace_open(source->redis, &queue.keyspace, err) &&
              retry_queue_count(&queue, &summary->retries.in_source, err);
    keyspace_close(queue.keyspace);
    arena_release(&surveys.arena);
    outpost_log_close(log);
    return ok;
}

static bool note_state(Run *run, Str state, Error *err)
{
    return bulk_write_notes(run->bulk, NOTES_ON_IMPORT, (StrMap){&(StrPair){STATE, state}, 1}, err);
}

static bool check_source_is_stopped(const Run *run, RetryQueue *queue, Error *err)
{
    return !run->options.finalize || retry_queue_await_quiet(queue, err);
}

/* The log is surveyed before the tenants are read, so no row that this run takes from it can name a
 * destination that is too new to be known. */
static bool copy(Run *run, RetryQueue *queue, Error *err)
{
    Surveys surveys = {0};
    bool ok = survey(run->log, &surveys, &run->summary->in_source, err) &&
              census_load(&run->census, run->bulk, err) && import_tenants(run, err) &&
              census_load(&run->census, run->bulk, err) &&
              (!run->log || (import_history(run, &surveys.attempts, err) &&
                             import_history(run, &surveys.events, err))) &&
              /* Again, since an empty queue shows nothing. */
              check_source_is_stopped(run, queue, err) && import_retries(run, queue, err);
    arena_release(&surveys.arena);
    return ok;
}

bool outpost_import(ImportOptions options, ImportSummary *summary, Error *err)
{
    Run run = {.options = options, .summary = summary};
    RetryQueue queue = {.source = options.source};
    bool ok = keyspace_open(options.source->redis, &queue.keyspace, err) &&
              check_source_is_stopped(&run, &queue, err) &&
              open_log(options.source, &run.log, err) &&
              bulk_begin(options.store, &run.bulk, err) && note_state(&run, BEGUN, err) &&
              copy(&run, &queue, err) && (!options.finalize || note_state(&run, FINALIZED, err));
    census_free(&run.census);
    bulk_free(run.bulk);
    outpost_log_close(run.log);
    keyspace_close(queue.keyspace);
    return ok;
}

static bool holds_outposts_log(Str postgres_url)
{
    OutpostLog *log = NULL;
    Error err = {0};
    bool is_there = outpost_log_open(postgres_url, &log, &err) || err.kind == ERR_UNSUPPORTED;
    outpost_log_close(log);
    return is_there;
}

void outpost_warn_if_unimported(Store *store, Str postgres_url)
{
    Arena scratch = {0};
    StrMap notes;
    if (notes_read(store, NOTES_ON_IMPORT, &scratch, &notes, &(Error){0})) {
        if (str_eq(strmap_get(notes, STATE), BEGUN))
            log_warn("the import from Outpost is not finalized, so its retries are on hold; stop "
                     "Outpost, then run: postern import outpost --finalize");
        else if (!notes.count && postgres_url.len && holds_outposts_log(postgres_url))
            log_warn("this database holds Outpost data that has not been imported, so Postern has "
                     "none of its tenants; run: postern import outpost");
    }
    arena_release(&scratch);
}
