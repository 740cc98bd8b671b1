/* These are SQLite's eponymous virtual tables: https://sqlite.org/vtab.html */
#include "store/sqlite/streams/tables.h"

#include "store/sqlite/streams/blocks.h"

static const char columns[] = "CREATE TABLE x (destination_id, tenant_id, time, id, seq,"
                              " from_time HIDDEN, from_id HIDDEN, from_seq HIDDEN)";

enum { DESTINATION_ID, TENANT_ID, TIME, ID, SEQ, FROM_TIME, FROM_ID, FROM_SEQ, COLUMN_COUNT };

/* What a query can tell a table: that a column has a value, or one of these. A plan has a bit for
 * each that it is told, and they are passed in this order. */
enum { EARLIEST = COLUMN_COUNT, LATEST, TERM_COUNT, NO_TERM = TERM_COUNT };
enum { DESCENDING = 1 << TERM_COUNT };

typedef struct {
    Db *db;
    Str name;
    StreamKey key;
} Index;

typedef struct {
    sqlite3_vtab base;
    const Index *index;
} Table;

typedef struct {
    sqlite3_vtab_cursor base;
    const Index *index;
    sqlite3_value *terms[TERM_COUNT];
    Stream stream;
    int direction; /* 1 or -1. */
    Position last;
    Block block; /* Empty at the end. */
    size_t at;
} Scan;

static int connect_table(sqlite3 *handle, void *index, int argc, const char *const *argv,
                         sqlite3_vtab **out, char **error)
{
    (void)argc, (void)argv, (void)error;
    int result = sqlite3_declare_vtab(handle, columns);
    if (result != SQLITE_OK)
        return result;
    Table *table = NEW(Table);
    table->index = index;
    *out = &table->base;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *table)
{
    free(table);
    return SQLITE_OK;
}

static const Index *index_of(sqlite3_vtab *table)
{
    return CONTAINER_OF(table, Table, base)->index;
}

/* Planning. */

static int terms_of_key(StreamKey key)
{
    return (key == BY_DESTINATION) << DESTINATION_ID | (key != BY_TIME) << TENANT_ID;
}

static int term_of(const struct sqlite3_index_constraint *constraint, StreamKey key)
{
    int column = constraint->iColumn;
    if (!constraint->usable || column < 0)
        return NO_TERM;
    switch (constraint->op) {
    case SQLITE_INDEX_CONSTRAINT_EQ:
        return column >= FROM_TIME || terms_of_key(key) & 1 << column ? column : NO_TERM;
    case SQLITE_INDEX_CONSTRAINT_GE:
    case SQLITE_INDEX_CONSTRAINT_GT:
        return column == TIME ? EARLIEST : NO_TERM;
    case SQLITE_INDEX_CONSTRAINT_LE:
    case SQLITE_INDEX_CONSTRAINT_LT:
        return column == TIME ? LATEST : NO_TERM;
    default:
        return NO_TERM;
    }
}

static bool is_in_order(const sqlite3_index_info *query)
{
    for (int i = 0; i < query->nOrderBy; i++)
        if (TIME + i > SEQ || query->aOrderBy[i].iColumn != TIME + i ||
            query->aOrderBy[i].desc != query->aOrderBy[0].desc)
            return false;
    return query->nOrderBy > 0;
}

/* SQLite still checks each row against the bounds, so a strict one may be taken as inclusive. */
static int plan(sqlite3_vtab *table, sqlite3_index_info *query)
{
    StreamKey key = index_of(table)->key;
    int terms = 0, count = 0;
    for (int term = 0; term < TERM_COUNT; term++) {
        for (int i = 0; i < query->nConstraint && !(terms & 1 << term); i++) {
            if (term_of(&query->aConstraint[i], key) != term)
                continue;
            terms |= 1 << term;
            query->aConstraintUsage[i].argvIndex = ++count;
            query->aConstraintUsage[i].omit = term < COLUMN_COUNT;
        }
    }
    query->orderByConsumed = is_in_order(query);
    query->idxNum = terms | (query->orderByConsumed && query->aOrderBy[0].desc ? DESCENDING : 0);
    query->estimatedCost = TERM_COUNT - count;
    return terms_of_key(key) & ~terms ? SQLITE_CONSTRAINT : SQLITE_OK;
}

/* Scanning. */

static Scan *scan_of(sqlite3_vtab_cursor *cursor)
{
    return CONTAINER_OF(cursor, Scan, base);
}

static int open_scan(sqlite3_vtab *table, sqlite3_vtab_cursor **out)
{
    Scan *scan = NEW(Scan);
    scan->index = index_of(table);
    *out = &scan->base;
    return SQLITE_OK;
}

static void keep_terms(Scan *scan, int terms, sqlite3_value **values)
{
    for (int term = 0; term < TERM_COUNT; term++) {
        sqlite3_value_free(scan->terms[term]);
        scan->terms[term] = terms & 1 << term ? must(sqlite3_value_dup(*values++)) : NULL;
    }
}

static int close_scan(sqlite3_vtab_cursor *cursor)
{
    Scan *scan = scan_of(cursor);
    keep_terms(scan, 0, NULL);
    block_free(&scan->block);
    free(scan);
    return SQLITE_OK;
}

static int64_t int_term(const Scan *scan, int term, int64_t if_not_told)
{
    return scan->terms[term] ? sqlite3_value_int64(scan->terms[term]) : if_not_told;
}

static Str text_term(const Scan *scan, int term)
{
    if (!scan->terms[term])
        return STR("");
    const char *text = sqlite3_value_blob(scan->terms[term]);
    return (Str){text, sqlite3_value_bytes(scan->terms[term])};
}

static Position before_all_at(Micros time)
{
    return (Position){time, STR(""), 0};
}

static bool precedes(const Scan *scan, const Position *a, const Position *b)
{
    return position_cmp(a, b) * scan->direction < 0;
}

static const Position *current(const Scan *scan)
{
    return &scan->block.positions[scan->at];
}

static void enter_block(Scan *scan)
{
    scan->at = scan->direction > 0 ? 0 : scan->block.count - 1;
}

static void step(Scan *scan)
{
    scan->at += scan->direction;
    if (scan->at < scan->block.count)
        return;
    Position key = scan->block.positions[0];
    if (scan->direction > 0) {
        block_find_after(scan->index->db, &scan->stream, key, &scan->block);
    } else {
        key.seq--;
        block_find_at_or_before(scan->index->db, &scan->stream, key, &scan->block);
    }
    enter_block(scan);
}

static void seek(Scan *scan, Position first)
{
    block_find_at_or_before(scan->index->db, &scan->stream, first, &scan->block);
    if (scan->block.count == 0 && scan->direction > 0)
        block_find_after(scan->index->db, &scan->stream, first, &scan->block);
    enter_block(scan);
    while (scan->block.count && precedes(scan, current(scan), &first))
        step(scan);
}

/* The connection has kept the reason. */
static int outcome(const Scan *scan)
{
    return db_has_failed(scan->index->db) ? SQLITE_ERROR : SQLITE_OK;
}

static int start_scan(sqlite3_vtab_cursor *cursor, int terms, const char *unused, int count,
                      sqlite3_value **values)
{
    (void)unused, (void)count;
    Scan *scan = scan_of(cursor);
    keep_terms(scan, terms, values);
    scan->stream =
        (Stream){scan->index->name, text_term(scan, DESTINATION_ID), text_term(scan, TENANT_ID)};
    scan->direction = terms & DESCENDING ? -1 : 1;

    Micros latest = int_term(scan, LATEST, INT64_MAX);
    Position low = before_all_at(int_term(scan, EARLIEST, INT64_MIN));
    Position high = before_all_at(latest + (latest < INT64_MAX));
    Position first = scan->direction > 0 ? low : high;
    scan->last = scan->direction > 0 ? high : low;

    Position from = {int_term(scan, FROM_TIME, first.time), text_term(scan, FROM_ID),
                     int_term(scan, FROM_SEQ, first.seq)};
    seek(scan, precedes(scan, &first, &from) ? from : first);
    return outcome(scan);
}

static int next_row(sqlite3_vtab_cursor *cursor)
{
    step(scan_of(cursor));
    return outcome(scan_of(cursor));
}

static int has_ended(sqlite3_vtab_cursor *cursor)
{
    const Scan *scan = scan_of(cursor);
    return scan->block.count == 0 || precedes(scan, &scan->last, current(scan));
}

static int read_column(sqlite3_vtab_cursor *cursor, sqlite3_context *out, int column)
{
    const Scan *scan = scan_of(cursor);
    const Position *position = current(scan);
    if (column == TIME || column == SEQ)
        sqlite3_result_int64(out, column == TIME ? position->time : position->seq);
    else if (column == ID)
        sqlite3_result_text(out, position->id.ptr, (int)position->id.len, SQLITE_TRANSIENT);
    else if (scan->terms[column])
        sqlite3_result_value(out, scan->terms[column]);
    return SQLITE_OK;
}

static int read_rowid(sqlite3_vtab_cursor *cursor, sqlite3_int64 *out)
{
    *out = current(scan_of(cursor))->seq;
    return SQLITE_OK;
}

static const sqlite3_module module = {
    .xConnect = connect_table,
    .xDisconnect = disconnect_table,
    .xBestIndex = plan,
    .xOpen = open_scan,
    .xClose = close_scan,
    .xFilter = start_scan,
    .xNext = next_row,
    .xEof = has_ended,
    .xColumn = read_column,
    .xRowid = read_rowid,
};

static void install(Db *db, const StreamIndexes *indexes)
{
    for (StreamKey key = 0; key < STREAM_KEY_COUNT; key++) {
        Index *index = NEW(Index);
        *index = (Index){db, indexes->names[key], key};
        if (sqlite3_create_module_v2(sqlite_handle(db), index->name.ptr, &module, index, free))
            panic("out of memory");
    }
}

void stream_tables_install(Db *db)
{
    install(db, &event_indexes);
    install(db, &attempt_indexes);
}
