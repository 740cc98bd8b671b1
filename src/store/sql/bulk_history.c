/* A load is read against the store, and then written. Nothing can add the same rows in between,
 * since only the latest run may write. If a node removes some, the load is read again. */
#include "store/sql/bulk_ops.h"

#include "base/json_writer.h"
#include "base/map.h"
#include "base/thread.h"

#include <inttypes.h>

#define CONNECTIONS 3 /* To a server, which gives each of them one core at most. */

typedef struct {
    LaneId lane;
    Micros latest;          /* Of its attempts, or TIME_NONE. */
    const Attempt *decider; /* That one, if it is new. */
    bool is_unfinished;     /* So Postern has taken it up, and its state is not for us to set. */
} Outcome;

/* One event of the load. */
typedef struct {
    MapNode by_identity, by_seq;
    Event event;
    bool is_stored;
    StrList attempt_ids;
    Outcome *outcomes;
    size_t outcome_count;
} Story;

typedef struct {
    SqlStore *sql;
    Arena arena;
    HistoryRecord *records;
    size_t count;
    Story **story_of; /* For each record. */
    Story *stories;
    size_t story_count;
    Map by_identity, by_seq;
    size_t *new_attempts; /* As places among the records. */
    size_t new_attempt_count, new_event_count;
    Buf stored_seqs; /* With commas. */
    bool is_outdated;
} Load;

/* Valid until the next call. */
static Outcome *outcome_in(Load *load, Story *story, LaneId lane)
{
    for (size_t i = 0; i < story->outcome_count; i++)
        if (story->outcomes[i].lane == lane)
            return &story->outcomes[i];
    ARENA_APPEND(&load->arena, story->outcomes, story->outcome_count,
                 ((Outcome){.lane = lane, .latest = TIME_NONE}));
    return &story->outcomes[story->outcome_count - 1];
}

static void gather_stories(Load *load)
{
    load->stories = ARENA_ARRAY(&load->arena, Story, load->count);
    load->story_of = ARENA_ARRAY(&load->arena, Story *, load->count);
    for (size_t i = 0; i < load->count; i++) {
        const Event *event = &load->records[i].event;
        Str identity = ARENA_CONCAT(&load->arena, MAP_KEY(event->time), event->tenant_id, STR("\0"),
                                    event->id);
        Story *story = MAP_FIND(&load->by_identity, identity, Story, by_identity);
        if (!story) {
            story = &load->stories[load->story_count++];
            story->event = *event;
            map_insert(&load->by_identity, &story->by_identity, identity);
        }
        load->story_of[i] = story;
    }
}

/* What the store has. */

static void find_events(Db *db, Load *load)
{
    JsonOut asked = json_new_array(&load->arena);
    for (size_t i = 0; i < load->story_count; i++) {
        JsonOut identity = json_add_array(asked, NULL);
        json_add_str(identity, NULL, load->stories[i].event.id);
        json_add_str(identity, NULL, load->stories[i].event.tenant_id);
        json_add_int(identity, NULL, load->stories[i].event.time);
    }
    for (Rows rows = db_query(db, load->sql->bulk->find_events, ARGS(SQL_STR(json_write(asked))));
         rows_next(&rows);) {
        Story *story = &load->stories[row_int(&rows)];
        if (story->is_stored)
            continue;
        story->is_stored = true;
        story->event.seq = row_int(&rows);
        story->event.matched_ids = row_copy(&rows, &load->arena);
        story->event.lanes = row_copy(&rows, &load->arena);
        map_insert(&load->by_seq, &story->by_seq, MAP_KEY(story->event.seq));
        buf_printf(&load->stored_seqs, "%s%" PRId64, load->stored_seqs.len ? "," : "",
                   story->event.seq);
    }
}

static Story *story_in_row(Load *load, Rows *row)
{
    Seq seq = row_int(row);
    return MAP_FIND(&load->by_seq, MAP_KEY(seq), Story, by_seq);
}

static void find_progress(Db *db, Load *load, Str seqs)
{
    Arena *arena = &load->arena;
    for (Rows rows = db_query(db, load->sql->bulk->find_attempts,
                              ARGS(SQL_STR(ARENA_CONCAT(arena, STR("["), seqs, STR("]")))));
         rows_next(&rows);) {
        Story *story = story_in_row(load, &rows);
        Outcome *outcome = outcome_in(load, story, row_int(&rows));
        Micros time = row_int(&rows);
        outcome->latest = MAX(outcome->latest, time);
        ARENA_APPEND(arena, story->attempt_ids.items, story->attempt_ids.count,
                     row_copy(&rows, arena));
    }
    Str unfinished = ARENA_CONCAT(arena, STR("SELECT event, lane FROM pending WHERE event IN ("),
                                  seqs, STR(")"));
    for (Rows rows = bulk_query_text(db, unfinished); rows_next(&rows);) {
        Story *story = story_in_row(load, &rows);
        outcome_in(load, story, row_int(&rows))->is_unfinished = true;
    }
}

static bool read_stories(Load *load, Error *err)
{
    Db *db;
    if (!sql_store_catch_up(&load->sql->store, err) || !(db = bulk_begin_reading(load->sql, err)))
        return false;
    find_events(db, load);
    if (load->stored_seqs.len)
        find_progress(db, load, buf_str(&load->stored_seqs));
    return db_pool_end(load->sql->pool, db, err);
}

/* What is new. */

/* The destination may have been deleted, or replaced, since the event was stored. */
static void keep_stored_lane(Arena *arena, const Event *event, Attempt *attempt)
{
    yyjson_arr_iter lanes = yyjson_arr_iter_with(json_parse_own(arena, event->lanes));
    Json *ids = json_parse_own(arena, event->matched_ids);
    JSON_EACH_ITEM(id, ids) {
        LaneId lane;
        if (json_to_int(yyjson_arr_iter_next(&lanes), &lane) &&
            str_eq(json_str(id), attempt->destination_id))
            attempt->lane = lane;
    }
}

static void consider_attempt(Load *load, size_t place)
{
    Story *story = load->story_of[place];
    Attempt *attempt = &load->records[place].attempt;
    if (story->is_stored)
        keep_stored_lane(&load->arena, &story->event, attempt);
    if (!attempt->id.len || str_list_has(story->attempt_ids, attempt->id))
        return;
    ARENA_APPEND(&load->arena, story->attempt_ids.items, story->attempt_ids.count, attempt->id);
    ARENA_APPEND(&load->arena, load->new_attempts, load->new_attempt_count, place);
    Outcome *outcome = outcome_in(load, story, attempt->lane);
    if (attempt->time >= outcome->latest) {
        outcome->latest = attempt->time;
        outcome->decider = attempt;
    }
}

static void consider_event(Load *load, Story *story)
{
    if (story->is_stored)
        return;
    load->new_event_count++;
    Json *lanes = json_parse_own(&load->arena, story->event.lanes);
    JSON_EACH_ITEM(item, lanes) {
        LaneId lane;
        if (json_to_int(item, &lane))
            outcome_in(load, story, lane);
    }
}

/* Writing. */

typedef struct {
    Buf undelivered, delivered_events, delivered;
} Endings;

static void add_ending(Endings *endings, const Story *story, const Outcome *outcome)
{
    const Attempt *last = outcome->decider;
    Seq event = story->event.seq;
    if (outcome->is_unfinished || (!last && story->is_stored))
        return;
    if (!last || !last->succeeded) {
        buf_printf(&endings->undelivered, "%s(%" PRId64 ",%" PRId64 ",%d,'%s',%d,%" PRId64 ")",
                   endings->undelivered.len ? "," : "", outcome->lane, event,
                   last ? FATE_FAILED : FATE_SKIPPED,
                   last ? REASON_NO_RETRY_LEFT.ptr : REASON_NEVER_ATTEMPTED.ptr,
                   last ? MAX(last->number, 1) : 0, last ? last->time : story->event.accepted_at);
    } else if (story->is_stored) {
        const char *comma = endings->delivered.len ? "," : "";
        buf_printf(&endings->delivered_events, "%s%" PRId64, comma, event);
        buf_printf(&endings->delivered, "%s(%" PRId64 ",%" PRId64 ")", comma, event, outcome->lane);
    }
}

static void write_endings(Db *db, Load *load)
{
    Endings endings = {0};
    for (const Story *story = load->stories; story < load->stories + load->story_count; story++)
        for (size_t i = 0; i < story->outcome_count; i++)
            add_ending(&endings, story, &story->outcomes[i]);
    if (endings.undelivered.len)
        bulk_run_text(db,
                      arena_printf(&load->arena,
                                   "INSERT INTO undelivered VALUES %s ON CONFLICT (event, lane)"
                                   " DO UPDATE SET fate = excluded.fate, reason = excluded.reason,"
                                   " attempts = excluded.attempts, ended_at = excluded.ended_at",
                                   endings.undelivered.ptr));
    if (endings.delivered.len)
        bulk_run_text(db, arena_printf(&load->arena,
                                       "DELETE FROM undelivered WHERE event IN (%s)"
                                       " AND ((event, lane) IN (VALUES %s)) IS TRUE",
                                       endings.delivered_events.ptr, endings.delivered.ptr));
    buf_free(&endings.undelivered);
    buf_free(&endings.delivered_events);
    buf_free(&endings.delivered);
}

/* False if any has been removed. */
static bool pin_stored_events(Db *db, Load *load)
{
    if (!load->stored_seqs.len)
        return true;
    Rows row = bulk_query_text(
        db, arena_printf(&load->arena, "SELECT count(*) FROM pinned_events WHERE seq IN (%s)",
                         load->stored_seqs.ptr));
    return rows_next(&row) && row_int(&row) == (int64_t)load->by_seq.count;
}

static void write_load(Db *db, void *arg)
{
    Load *load = arg;
    load->is_outdated = !pin_stored_events(db, load);
    if (load->is_outdated)
        return;
    const BulkOps *ops = load->sql->bulk;
    size_t total = load->new_event_count + load->new_attempt_count;
    Seq *next_seq = ARENA_ARRAY(&load->arena, Seq, total);
    load->sql->draw_seqs(&load->sql->store, db, next_seq, total);

    Event *events = ARENA_ARRAY(&load->arena, Event, load->new_event_count), *next_event = events;
    for (Story *story = load->stories; story < load->stories + load->story_count; story++) {
        if (story->is_stored)
            continue;
        story->event.seq = *next_seq++;
        *next_event++ = story->event;
    }
    Attempt *attempts = ARENA_ARRAY(&load->arena, Attempt, load->new_attempt_count);
    for (size_t i = 0; i < load->new_attempt_count; i++) {
        attempts[i] = load->records[load->new_attempts[i]].attempt;
        attempts[i].seq = *next_seq++;
        attempts[i].event_seq = load->story_of[load->new_attempts[i]]->event.seq;
    }
    ops->add_events(db, events, load->new_event_count);
    ops->add_attempts(db, attempts, load->new_attempt_count);
    write_endings(db, load);
}

static bool add_what_is_new(Bulk *bulk, Load *load, HistoryCount *added, Error *err)
{
    for (size_t i = 0; i < load->story_count; i++)
        consider_event(load, &load->stories[i]);
    for (size_t i = 0; i < load->count; i++)
        consider_attempt(load, i);
    if ((load->new_event_count || load->new_attempt_count) &&
        !bulk_write(bulk, write_load, load, err))
        return false;
    if (load->is_outdated)
        return true;
    for (size_t i = 0; i < load->count; i++)
        load->records[i].event.seq = load->story_of[i]->event.seq;
    added->events += (int64_t)load->new_event_count;
    added->attempts += (int64_t)load->new_attempt_count;
    return true;
}

typedef struct {
    Bulk *bulk;
    HistoryRecord *records;
    size_t count;
    HistoryCount added;
    Error err;
} Part;

static void *add_part(void *arg)
{
    Part *part = arg;
    for (bool must_read = part->count > 0; must_read;) {
        Load load = {.sql = part->bulk->sql, .records = part->records, .count = part->count};
        gather_stories(&load);
        must_read = read_stories(&load, &part->err) &&
                    add_what_is_new(part->bulk, &load, &part->added, &part->err) &&
                    load.is_outdated;
        buf_free(&load.stored_seqs);
        map_free(&load.by_identity, NULL);
        map_free(&load.by_seq, NULL);
        arena_release(&load.arena);
    }
    return NULL;
}

/* All the records of one event go to the same part. */
static Part *part_for(Part *parts, size_t count, const HistoryRecord *record)
{
    return &parts[str_hash(record->event.id) % count];
}

bool bulk_add_history(Bulk *bulk, HistoryRecord *records, size_t count, HistoryCount *added,
                      Error *err)
{
    size_t part_count = store_is_shared(&bulk->sql->store) ? CONNECTIONS : 1;
    Part parts[CONNECTIONS];
    pthread_t threads[CONNECTIONS];
    for (size_t i = 0; i < part_count; i++)
        parts[i] = (Part){.bulk = bulk, .records = NEW_ARRAY(HistoryRecord, count + 1)};
    for (size_t i = 0; i < count; i++) {
        Part *part = part_for(parts, part_count, &records[i]);
        part->records[part->count++] = records[i];
    }

    for (size_t i = 0; i < part_count; i++)
        threads[i] = thread_start("import-write", add_part, &parts[i]);
    for (size_t i = 0; i < part_count; i++)
        pthread_join(threads[i], NULL);

    for (size_t i = count; i-- > 0;) {
        Part *part = part_for(parts, part_count, &records[i]);
        records[i] = part->records[--part->count];
    }
    bool ok = true;
    for (Part *part = parts; part < parts + part_count; part++) {
        added->events += part->added.events;
        added->attempts += part->added.attempts;
        if (part->err.kind != ERR_NONE) {
            *err = part->err;
            ok = false;
        }
        free(part->records);
    }
    return ok;
}
