#include "store/sqlite/taken_ids.h"

#include "base/map.h"
#include "model/limits.h"

typedef struct {
    MapNode node;
    Link link;
    Seq seq;
    Micros taken_at;
    char key[];
} RecentId;

struct TakenIds {
    Db *index;
    List by_seq;
    /* Only those up to `mapped_to`: it is filled when asked, which may be never, since ids that we
     * generate need no check. An id taken again, once it has expired, is in it twice. */
    Map by_key;
    Seq mapped_to;
};

typedef char KeyBuffer[2 * MAX_ID_BYTES + 1];

/* Neither id can hold a NUL, so one between them keeps pairs apart. */
static Str key_of(const Event *event, KeyBuffer buffer)
{
    assert(event->tenant_id.len <= MAX_ID_BYTES && event->id.len <= MAX_ID_BYTES);
    char *end = mempcpy(buffer, event->tenant_id.ptr, event->tenant_id.len);
    *end++ = '\0';
    end = mempcpy(end, event->id.ptr, event->id.len);
    return (Str){buffer, end - buffer};
}

bool taken_ids_open(const char *index_path, TakenIds **out, Error *err)
{
    *out = NEW(TakenIds);
    return sqlite_open(index_path, DB_READ, &(*out)->index, err) &&
           sqlite_configure((*out)->index, "PRAGMA cache_size = -8192", err);
}

static RecentId *id_at(Link *link)
{
    return CONTAINER_OF(link, RecentId, link);
}

static void forget(TakenIds *ids, RecentId *recent)
{
    if (recent->seq <= ids->mapped_to)
        map_remove(&ids->by_key, &recent->node);
    list_remove(&ids->by_seq, &recent->link);
    free(recent);
}

void taken_ids_close(TakenIds *ids)
{
    if (!ids)
        return;
    taken_ids_roll_back(ids, 0);
    map_free(&ids->by_key, NULL);
    db_close(ids->index);
    free(ids);
}

static void forget_indexed(TakenIds *ids, Seq watermark)
{
    for (Link *link = ids->by_seq.first, *next; link && id_at(link)->seq <= watermark;
         link = next) {
        next = link->next;
        forget(ids, id_at(link));
    }
}

void taken_ids_rest(TakenIds *ids, Seq watermark)
{
    forget_indexed(ids, watermark);
    if (ids->by_key.count == 0)
        map_free(&ids->by_key, NULL);
    sqlite3_db_release_memory(sqlite_handle(ids->index));
}

void taken_ids_begin(TakenIds *ids, Seq watermark)
{
    /* The index is read only after this, so it is sure to have what is forgotten here. */
    forget_indexed(ids, watermark);
    db_begin(ids->index, TIME_NEVER);
}

bool taken_ids_end(TakenIds *ids, Error *err)
{
    return db_end(ids->index, err);
}

void taken_ids_roll_back(TakenIds *ids, Seq last_committed)
{
    for (Link *link = ids->by_seq.last, *prev; link && id_at(link)->seq > last_committed;
         link = prev) {
        prev = link->prev;
        forget(ids, id_at(link));
    }
    ids->mapped_to = MIN(ids->mapped_to, last_committed);
}

static void map_the_rest(TakenIds *ids)
{
    Seq mapped_to = ids->mapped_to;
    for (Link *link = ids->by_seq.last; link && id_at(link)->seq > mapped_to; link = link->prev) {
        RecentId *recent = id_at(link);
        map_insert(&ids->by_key, &recent->node, recent->node.key);
        ids->mapped_to = MAX(ids->mapped_to, recent->seq);
    }
}

bool taken_ids_has(TakenIds *ids, const Event *event, Micros since)
{
    KeyBuffer buffer;
    Str key = key_of(event, buffer);
    map_the_rest(ids);
    for (MapNode *node = map_find(&ids->by_key, key); node; node = map_find_next(node))
        if (CONTAINER_OF(node, RecentId, node)->taken_at >= since)
            return true;

    return db_query_int(ids->index,
                        "SELECT taken_at >= ? FROM events_by_id WHERE id = ? AND tenant_id = ?"
                        " AND taken_at IS NOT NULL ORDER BY seq DESC LIMIT 1",
                        ARGS(SQL_INT(since), SQL_STR(event->id), SQL_STR(event->tenant_id)), false);
}

void taken_ids_add(TakenIds *ids, const Event *event)
{
    KeyBuffer buffer;
    Str key = key_of(event, buffer);
    RecentId *recent = must(malloc(sizeof *recent + key.len));
    recent->seq = event->seq;
    recent->taken_at = event->accepted_at;
    recent->node.key = (Str){memcpy(recent->key, key.ptr, key.len), key.len};
    list_push(&ids->by_seq, &recent->link);
}
