/* search/space_parts.h - What the files that add to an InputSpace share. */
#pragma once
#include "search/space.h"

Cell cell_of_type(DataPart part);
void cell_limit(Cell *cell, Range range);

/* With no cells yet. NULL if it cannot be added. */
InputObject *space_add_object(InputSpace *space, PatchKind kind, uint32_t at, uint32_t size);
/* To the latest object. Cells with the same `role` in `series_of` make a series. */
void space_add_cell(InputSpace *space, Cell cell, GHashTable *series_of, gconstpointer role);
void space_note_use(InputSpace *space, const Cell *cell);
/* Whether the bounds let the address hold anything at the entry, and the search can set it. */
bool space_may_vary(const InputSpace *space, uint32_t address);
