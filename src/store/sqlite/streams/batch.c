#include "store/sqlite/streams/batch.h"

#include "base/json.h"

static StreamPart *part_of(StreamBatch *batch, StreamKey by, Str destination_id, Str tenant_id)
{
    batch->key.len = 0;
    buf_add(&batch->key, destination_id);
    buf_add_char(&batch->key, '\0');
    buf_add(&batch->key, tenant_id);
    StreamPart *part = MAP_FIND(&batch->by_key[by], buf_str(&batch->key), StreamPart, node);
    if (part)
        return part;

    part = ARENA_NEW(&batch->arena, StreamPart);
    Str key = arena_copy(&batch->arena, buf_str(&batch->key));
    part->stream = (Stream){batch->indexes->names[by],
                            {key.ptr, destination_id.len},
                            str_skip(key, destination_id.len + 1)};
    map_insert(&batch->by_key[by], &part->node, key);
    ARENA_APPEND(&batch->arena, batch->parts, batch->count, part);
    return part;
}

static void file_in(StreamBatch *batch, StreamPart *part, PositionRef position)
{
    part->needs_sorting |= part->count && position->time <= part->latest;
    part->latest = position->time;
    ARENA_APPEND(&batch->arena, part->positions, part->count, position);
}

static void file_by_destination(StreamBatch *batch, StreamPart *tenant, Str id,
                                PositionRef position)
{
    if (!tenant->last_destination || !str_eq(tenant->last_destination->stream.destination_id, id))
        tenant->last_destination = part_of(batch, BY_DESTINATION, id, tenant->stream.tenant_id);
    file_in(batch, tenant->last_destination, position);
}

static void file_by_destinations(StreamBatch *batch, StreamPart *tenant, Str ids,
                                 PositionRef position)
{
    max_align_t room[16];
    Arena scratch = arena_over(room, sizeof room);
    yyjson_arr_iter each = yyjson_arr_iter_with(json_parse_own(&scratch, ids));
    for (Json *id; (id = yyjson_arr_iter_next(&each));)
        file_by_destination(batch, tenant, json_str(id), position);
    arena_release(&scratch);
}

Str stream_batch_add(StreamBatch *batch, Rows *row, Position *position)
{
    position->time = row_int(row);
    position->id = row_copy(row, &batch->arena);
    position->seq = row_int(row);
    StreamPart *everyone =
        batch->count ? batch->parts[0] : part_of(batch, BY_TIME, STR(""), STR(""));
    StreamPart *tenant = part_of(batch, BY_TENANT, STR(""), row_str(row));

    file_in(batch, everyone, position);
    file_in(batch, tenant, position);
    if (batch->indexes == &event_indexes)
        file_by_destinations(batch, tenant, row_str(row), position);
    else
        file_by_destination(batch, tenant, row_str(row), position);
    return tenant->stream.tenant_id;
}

void stream_batch_free(StreamBatch *batch)
{
    for (StreamKey by = 0; by < STREAM_KEY_COUNT; by++)
        map_free(&batch->by_key[by], NULL);
    buf_free(&batch->key);
    arena_release(&batch->arena);
}
