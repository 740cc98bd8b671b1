/* workbook.h: cells being gathered in memory, on a sheet for each roll-up. Pure.
 * A zeroed Workbook is empty. It copies what it is given. */
#pragma once

#include "base/map.h"
#include "store/rollups/cells.h"
#include "store/rollups/layout.h"

typedef struct {
    MapNode node;
    Link link;
    Slot slot;
    Map by_label;
    List entries;
    bool replaces_stored; /* Otherwise it is to be added to what is stored. */
} Sheet;

typedef struct {
    Arena arena;
    Map by_slot;
    List sheets;
    Buf scratch;
} Workbook;

void workbook_free(Workbook *book);

Sheet *workbook_sheet(Workbook *book, Slot slot); /* A new one is empty. The part is ignored. */
/* Each adds that many times. The server's sheets do not tell destinations apart. */
void workbook_add(Workbook *book, Sheet *sheet, const Cell *cell, int times);
void workbook_add_packed(Workbook *book, Sheet *sheet, Str cells, int times);
/* Adds each sheet to those of every wider roll-up that it lies in. */
void workbook_widen(Workbook *book);

Str workbook_pack(Workbook *book, const Sheet *sheet); /* It lasts until the workbook's next use. */
