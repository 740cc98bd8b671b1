/* In the terms of base/packing.h:
 *
 *     label  flags, number, topic, destination type, code, then the destination with no length
 *     cell   label, count, sum of latencies, then as one text (index - last index, count) per bin
 *     entry  tenant, minute, cells */
#include "store/rollups/cells.h"

#include "base/packing.h"

enum { IS_ATTEMPT = 1, SUCCEEDED = 2, IS_MANUAL = 4 };

void label_pack(Buf *out, const Facets *facets)
{
    pack_int(out, (facets->set == METRICS_OF_ATTEMPTS ? IS_ATTEMPT : 0) |
                      (facets->succeeded ? SUCCEEDED : 0) | (facets->manual ? IS_MANUAL : 0));
    pack_int(out, facets->number);
    pack_str(out, facets->topic);
    pack_str(out, facets->destination_type);
    pack_str(out, facets->code);
    buf_add(out, facets->destination);
}

Facets label_unpack(Str label)
{
    int64_t flags = unpack_int(&label);
    Facets facets = {
        .set = flags & IS_ATTEMPT ? METRICS_OF_ATTEMPTS : METRICS_OF_EVENTS,
        .succeeded = flags & SUCCEEDED,
        .manual = flags & IS_MANUAL,
    };
    facets.number = (int)unpack_int(&label);
    facets.topic = unpack_str(&label);
    facets.destination_type = unpack_str(&label);
    facets.code = unpack_str(&label);
    facets.destination = label;
    return facets;
}

Str label_without_destination(Str label)
{
    return (Str){label.ptr, label.len - label_unpack(label).destination.len};
}

void cell_pack(Buf *out, const Cell *cell)
{
    const Latencies *latencies = &cell->latencies;
    char bins[LATENCY_BINS * 2 * LONGEST_PACKED_INT], *end = bins;
    int last_index = 0;
    for (size_t i = 0; i < latencies->bin_count; i++) {
        LatencyBin bin = latencies->bins[i];
        if (bin.count == 0)
            continue;
        end = pack_int_at(pack_int_at(end, bin.index - last_index), bin.count);
        last_index = bin.index;
    }
    if (cell->count == 0 && latencies->sum == 0 && end == bins)
        return;
    pack_str(out, cell->label);
    pack_int(out, cell->count);
    pack_int(out, latencies->sum);
    pack_str(out, (Str){bins, end - bins});
}

bool cell_next(Str *bytes, PackedCell *cell)
{
    if (bytes->len == 0)
        return false;
    cell->label = unpack_str(bytes);
    cell->count = unpack_int(bytes);
    cell->latency_sum = unpack_int(bytes);
    cell->bins = unpack_str(bytes);
    return true;
}

Latencies cell_latencies(PackedCell cell, LatencyBin space[LATENCY_BINS])
{
    size_t count = 0;
    for (size_t index = 0; cell.bins.len && count < LATENCY_BINS;) {
        size_t step = unpack_int(&cell.bins);
        index = MIN(index + step, LATENCY_BINS - 1);
        space[count++] = (LatencyBin){(int)index, unpack_int(&cell.bins)};
    }
    return (Latencies){space, count, cell.latency_sum};
}

void queue_entry_pack(Buf *out, QueueEntry entry)
{
    pack_str(out, entry.tenant_id);
    pack_int(out, entry.minute);
    pack_str(out, entry.cells);
}

bool queue_entry_next(Str *bytes, QueueEntry *entry)
{
    if (bytes->len == 0)
        return false;
    entry->tenant_id = unpack_str(bytes);
    entry->minute = unpack_int(bytes);
    entry->cells = unpack_str(bytes);
    return true;
}
