#include "store/sql/erasure.h"

#include "base/log.h"
#include "store/dead_letters.h"
#include "store/rollups.h"
#include "store/sql/sql_store.h"

#define LETTERS_PER_STEP 100
/* A publish that was in hand at the deletion may be stored after the erasure has ended. So the
 * request stays for a last look, later than any transaction can last. */
#define LAST_LOOK_DELAY SECONDS(60)

static void move_to(Erasure *erasure, Position position)
{
    Arena kept = {0};
    erasure->tenant_id = arena_copy(&kept, erasure->tenant_id);
    position.id = arena_copy(&kept, position.id);
    erasure->after = position;
    arena_release(&erasure->arena);
    erasure->arena = kept;
}

static void begin_stage(Erasure *erasure, ErasureStage stage)
{
    erasure->stage = stage;
    erasure->looks_again = false;
    erasure->after = (Position){.time = TIME_NONE};
}

static Micros time_to_last_look(Micros ended_at)
{
    Micros passed = clock_wall() - ended_at;
    return passed < 0 ? 0 : MAX(LAST_LOOK_DELAY - passed, 0); /* The clock may have gone back. */
}

/* New requests come before last looks. */
static bool take_request(Erasure *erasure, Micros *again_in, Error *err)
{
    erasure_free(erasure);
    Db *db = sql_store_begin(erasure->store, err);
    if (!db)
        return false;
    Rows row = db_query(db,
                        "SELECT tenant_id, asked_at, last_event, last_lane, ended_at FROM erasures"
                        " ORDER BY ended_at, asked_at LIMIT 1",
                        NO_ARGS);
    *again_in = TIME_NEVER;
    if (rows_next(&row)) {
        erasure->tenant_id = row_copy(&row, &erasure->arena);
        erasure->asked_at = row_int(&row);
        erasure->last_event = row_int(&row);
        erasure->last_lane = row_int(&row);
        Micros ended_at = row_int(&row);
        erasure->is_last_look = ended_at != 0;
        *again_in = time_to_last_look(ended_at);
    }
    if (!sql_store_end(erasure->store, db, err))
        return false;
    if (*again_in == 0)
        begin_stage(erasure, erasure->is_last_look ? ERASING_EVENTS : ERASING_DEAD_LETTERS);
    return true;
}

/* Being cut short or wrongly encoded is what makes many a dead letter. */
static bool malformed_body_names(Str body, Str quoted_id)
{
    const Str key = STR("\"tenant_id\"");
    for (const char *at; body.len && (at = memmem(body.ptr, body.len, key.ptr, key.len));) {
        body = str_trim(str_skip(body, at - body.ptr + key.len));
        if (str_drop_prefix(&body, STR(":")) && str_starts_with(str_trim(body), quoted_id))
            return true;
    }
    return false;
}

static bool body_names(Str body, Str tenant_id, Arena *arena)
{
    Json *json;
    if (json_parse(arena, body, &json, &(Error){0}))
        return str_eq(json_str(json_field(json, "tenant_id")), tenant_id);
    return malformed_body_names(body, ARENA_CONCAT(arena, STR("\""), tenant_id, STR("\"")));
}

static bool erase_letter_if_named(const Erasure *erasure, DeadLetter letter, Error *err)
{
    Arena scratch = {0};
    bool ok = letter.body.len == letter.size ||
              dead_letters_load(erasure->store, letter.id, &scratch, &letter, err);
    if (ok && body_names(letter.body, erasure->tenant_id, &scratch))
        ok = dead_letters_delete(erasure->store, letter.id, err);
    arena_release(&scratch);
    return ok || err->kind == ERR_NOT_FOUND;
}

static bool erase_dead_letters(Erasure *erasure, Arena *arena, Error *err)
{
    PageRequest request = {true, &erasure->after, LETTERS_PER_STEP};
    DeadLetterPage page;
    if (!dead_letters_list(erasure->store, &request, arena, &page, err))
        return false;
    size_t done = 0;
    for (; done < page.count && page.letters[done].created_at <= erasure->asked_at; done++)
        if (!erase_letter_if_named(erasure, page.letters[done], err))
            return false;

    if (page.more && done == page.count)
        move_to(erasure,
                (Position){page.letters[done - 1].created_at, page.letters[done - 1].id, 0});
    else
        begin_stage(erasure, ERASING_NOTICES);
    return true;
}

/* An event that was stored late is given away by its lanes, since no lane is used twice. */
static bool is_of_old_tenant(const Erasure *erasure, Seq seq, Str lanes, Arena *arena)
{
    LaneId lane;
    return seq <= erasure->last_event ||
           (json_to_int(yyjson_arr_get_first(json_parse_own(arena, lanes)), &lane) &&
            lane <= erasure->last_lane);
}

typedef struct {
    SeqList events;
    Position last;
    bool has_more;
} Found;

static Found find_events(const Erasure *erasure, Db *db, Arena *arena)
{
    const RemovalOps *ops = sql_store_removal(erasure->store);
    bool wants_notices = erasure->stage == ERASING_NOTICES;
    Str about_tenant = notice_metadata(arena, erasure->tenant_id);
    Sql sql = {.arena = arena};
    sql_add(&sql, "SELECT i.time, i.id, i.seq, e.%s, %s FROM %s WHERE i.tenant_id = ",
            wants_notices ? "metadata" : "lanes", ops->event_bytes, ops->events_by_tenant);
    sql_add_value(&sql, SQL_STR(wants_notices ? STR("") : erasure->tenant_id));
    history_start_at(&sql, sql_store_of(erasure->store)->layout, &erasure->after);
    sql_add_page(&sql, (SortColumns){"i.time", "i.id", "i.seq"},
                 &(PageRequest){true, &erasure->after, ops->batch_events});

    Found found = {0};
    size_t seen = 0;
    int64_t bytes = 0;
    for (Rows rows = db_query_built(db, &sql); !found.has_more && rows_next(&rows);) {
        found.last.time = row_int(&rows);
        found.last.id = row_copy(&rows, arena);
        Seq seq = found.last.seq = row_int(&rows);
        Str sign = row_str(&rows);
        if (wants_notices ? seq <= erasure->last_event && str_eq(sign, about_tenant)
                          : is_of_old_tenant(erasure, seq, sign, arena))
            ARENA_APPEND(arena, found.events.items, found.events.count, seq);
        bytes += row_int(&rows);
        found.has_more = ++seen > ops->batch_events || bytes >= MAX_BATCH_BYTES;
    }
    return found;
}

static int by_seq(const void *a, const void *b)
{
    Seq left = *(const Seq *)a, right = *(const Seq *)b;
    return (left > right) - (left < right);
}

static bool erase_events(Erasure *erasure, Arena *arena, Error *err)
{
    Store *store = erasure->store;
    const RemovalOps *ops = sql_store_removal(store);
    Db *db;
    if (!sql_store_catch_up(store, err) || !(db = sql_store_begin(store, err)))
        return false;
    Found found = find_events(erasure, db, arena);
    if (!sql_store_end(store, db, err))
        return false;

    if (found.events.count) {
        size_t spared = 0;
        qsort(found.events.items, found.events.count, sizeof(Seq), by_seq);
        if (!ops->remove(store, found.events, DROP_UNFINISHED, &spared, err))
            return false;
        erasure->looks_again |= spared || erasure->stage == ERASING_EVENTS;
    }
    if (found.has_more)
        move_to(erasure, found.last);
    else
        begin_stage(erasure, erasure->looks_again ? erasure->stage : erasure->stage + 1);
    return true;
}

static bool erase_rollups(Erasure *erasure, Error *err)
{
    if (!rollups_forget(erasure->store, erasure->tenant_id, &erasure->after.time, err))
        return false;
    if (erasure->after.time == TIME_NEVER)
        begin_stage(erasure, erasure->stage + 1);
    return true;
}

/* A request that was repeated meanwhile stays, for it reaches further. */
static void write_end(Db *db, void *arg)
{
    const Erasure *erasure = arg;
    SqlValue tenant_id = SQL_STR(erasure->tenant_id), asked_at = SQL_INT(erasure->asked_at);
    if (erasure->is_last_look)
        db_send(db, "DELETE FROM erasures WHERE tenant_id = $1 AND asked_at = $2",
                ARGS(tenant_id, asked_at));
    else
        db_send(db, "UPDATE erasures SET ended_at = $1 WHERE tenant_id = $2 AND asked_at = $3",
                ARGS(SQL_INT(clock_wall()), tenant_id, asked_at));
}

static bool finish(Erasure *erasure, Error *err)
{
    Store *store = erasure->store;
    const RemovalOps *ops = sql_store_removal(store);
    if ((ops->empty_logs && !ops->empty_logs(store, err)) ||
        !sql_store_write(store, write_end, erasure, err))
        return false;
    if (!erasure->is_last_look)
        log_info("tenant erased", LOG_STR("tenant_id", erasure->tenant_id));
    erasure_free(erasure);
    return true;
}

static bool advance(Erasure *erasure, Arena *arena, Micros *again_in, Error *err)
{
    switch (erasure->stage) {
    case ERASING_NOTHING:
        return take_request(erasure, again_in, err);
    case ERASING_DEAD_LETTERS:
        return erase_dead_letters(erasure, arena, err);
    case ERASING_NOTICES:
    case ERASING_EVENTS:
        return erase_events(erasure, arena, err);
    case ERASING_ROLLUPS:
        return erase_rollups(erasure, err);
    case ERASING_LOGS:
        break;
    }
    return finish(erasure, err);
}

bool erasure_step(Erasure *erasure, Micros *again_in, Error *err)
{
    Arena scratch = {0};
    *again_in = 0;
    bool ok = advance(erasure, &scratch, again_in, err);
    arena_release(&scratch);
    return ok;
}

void erasure_free(Erasure *erasure)
{
    arena_release(&erasure->arena);
    *erasure = (Erasure){.store = erasure->store};
}
