#include "store/rollups/workbook.h"

typedef struct {
    MapNode node;
    Link link;
    Cell cell;
} Entry;

void workbook_free(Workbook *book)
{
    LIST_EACH(sheet, &book->sheets, Sheet, link)
        map_free(&sheet->by_label, NULL);
    map_free(&book->by_slot, NULL);
    buf_free(&book->scratch);
    arena_release(&book->arena);
    *book = (Workbook){0};
}

Sheet *workbook_sheet(Workbook *book, Slot slot)
{
    /* No start has low bits of its own, since it is a multiple of a second. */
    int64_t level_and_start = slot.start + (int64_t)slot.scope * WIDTH_COUNT + slot.width;
    book->scratch.len = 0;
    buf_add(&book->scratch, MAP_KEY(level_and_start));
    buf_add(&book->scratch, slot.tenant_id);
    Sheet *sheet = MAP_FIND(&book->by_slot, buf_str(&book->scratch), Sheet, node);
    if (sheet)
        return sheet;

    Str key = arena_copy(&book->arena, buf_str(&book->scratch));
    sheet = ARENA_NEW(&book->arena, Sheet);
    sheet->slot = slot;
    sheet->slot.tenant_id = str_skip(key, sizeof level_and_start);
    sheet->slot.part = OPEN_PART;
    map_insert(&book->by_slot, &sheet->node, key);
    list_push(&book->sheets, &sheet->link);
    return sheet;
}

void workbook_add(Workbook *book, Sheet *sheet, const Cell *cell, int times)
{
    Str label =
        sheet->slot.scope == SCOPE_SERVER ? label_without_destination(cell->label) : cell->label;
    Entry *entry = MAP_FIND(&sheet->by_label, label, Entry, node);
    if (!entry) {
        entry = ARENA_NEW(&book->arena, Entry);
        entry->cell.label = arena_copy(&book->arena, label);
        map_insert(&sheet->by_label, &entry->node, entry->cell.label);
        list_push(&sheet->entries, &entry->link);
    }
    entry->cell.count += times * cell->count;
    latencies_add(&book->arena, &entry->cell.latencies, cell->latencies, times);
}

void workbook_add_packed(Workbook *book, Sheet *sheet, Str cells, int times)
{
    LatencyBin bins[LATENCY_BINS];
    for (PackedCell cell; cell_next(&cells, &cell);)
        workbook_add(book, sheet, &(Cell){cell.label, cell.count, cell_latencies(cell, bins)},
                     times);
}

static void add_to_next_wider(Workbook *book, const Sheet *sheet)
{
    Slot slot = sheet->slot;
    Sheet *wider =
        workbook_sheet(book, slot_of(slot.scope, slot.width + 1, slot.start, slot.tenant_id));
    LIST_EACH(entry, &sheet->entries, Entry, link)
        workbook_add(book, wider, &entry->cell, 1);
}

void workbook_widen(Workbook *book)
{
    for (Width width = 0; width < WIDTH_DAY; width++)
        LIST_EACH(sheet, &book->sheets, Sheet, link)
            if (sheet->slot.width == width)
                add_to_next_wider(book, sheet);
}

Str workbook_pack(Workbook *book, const Sheet *sheet)
{
    book->scratch.len = 0;
    LIST_EACH(entry, &sheet->entries, Entry, link)
        cell_pack(&book->scratch, &entry->cell);
    return buf_str(&book->scratch);
}
