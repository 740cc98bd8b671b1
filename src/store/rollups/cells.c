/* An integer is a zigzag varint, as in Protocol Buffers, and text follows its length.
 *
 *     label  flags, number, topic, destination type, code, then the destination with no length
 *     cell   label, count, sum of latencies, number of bins, then (index - last index, count) each
 *     entry  tenant, minute, cells
 *
 * Damaged bytes give wrong numbers, but are never read past their end. */
#include "store/rollups/cells.h"

enum { IS_ATTEMPT = 1, SUCCEEDED = 2, IS_MANUAL = 4 };
enum { BITS_PER_BYTE = 7, MORE_FOLLOWS = 0x80, LONGEST_INTEGER = 10 };

static void pack_int(Buf *out, int64_t value)
{
    char bytes[LONGEST_INTEGER];
    size_t count = 0;
    uint64_t rest = (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0);
    for (; rest >= MORE_FOLLOWS; rest >>= BITS_PER_BYTE)
        bytes[count++] = (char)(rest | MORE_FOLLOWS);
    bytes[count++] = (char)rest;
    buf_add(out, (Str){bytes, count});
}

static int64_t unpack_int(Str *bytes)
{
    uint64_t value = 0;
    size_t count = 0;
    for (unsigned byte = MORE_FOLLOWS;
         byte & MORE_FOLLOWS && count < MIN(bytes->len, LONGEST_INTEGER); count++) {
        byte = (unsigned char)bytes->ptr[count];
        value |= (uint64_t)(byte % MORE_FOLLOWS) << count * BITS_PER_BYTE;
    }
    *bytes = str_skip(*bytes, count);
    return (int64_t)(value >> 1 ^ -(value & 1));
}

static void pack_str(Buf *out, Str text)
{
    pack_int(out, (int64_t)text.len);
    buf_add(out, text);
}

static Str unpack_str(Str *bytes)
{
    size_t length = unpack_int(bytes);
    Str text = {bytes->ptr, MIN(length, bytes->len)};
    *bytes = str_skip(*bytes, text.len);
    return text;
}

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
    int64_t in_use = 0, last_index = 0;
    for (size_t i = 0; i < latencies->bin_count; i++)
        in_use += latencies->bins[i].count != 0;
    if (cell->count == 0 && latencies->sum == 0 && in_use == 0)
        return;

    pack_str(out, cell->label);
    pack_int(out, cell->count);
    pack_int(out, latencies->sum);
    pack_int(out, in_use);
    for (size_t i = 0; i < latencies->bin_count; i++) {
        LatencyBin bin = latencies->bins[i];
        if (bin.count == 0)
            continue;
        pack_int(out, bin.index - last_index);
        pack_int(out, bin.count);
        last_index = bin.index;
    }
}

void cell_reader_start(CellReader *reader, Str bytes)
{
    reader->bytes = bytes;
    reader->cell.latencies.bins = reader->bins;
}

const Cell *cell_reader_next(CellReader *reader)
{
    Str *bytes = &reader->bytes;
    Cell *cell = &reader->cell;
    if (bytes->len == 0)
        return NULL;
    cell->label = unpack_str(bytes);
    cell->count = unpack_int(bytes);
    cell->latencies.sum = unpack_int(bytes);
    size_t bin_count = unpack_int(bytes);
    cell->latencies.bin_count = MIN(bin_count, LATENCY_BINS);
    for (size_t i = 0, index = 0; i < cell->latencies.bin_count; i++) {
        index = (index + unpack_int(bytes)) % LATENCY_BINS;
        reader->bins[i] = (LatencyBin){.index = (int)index, .count = unpack_int(bytes)};
    }
    return cell;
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
