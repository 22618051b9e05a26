/* flow/domain/cells.h - What is known of memory: a map from addresses to cells of 1, 2 or 4 bytes.
 * A cell lies within one aligned word, and only the low bytes of its value count. A byte in no
 * cell may hold anything. Maps are Patricia trees that share their unchanged parts, so a copy is
 * free and a comparison costs as much as the difference. NULL is the empty map. */
#pragma once
#include "flow/domain/term.h"

typedef struct Cells Cells;

typedef struct {
    uint32_t address;
    uint8_t bytes; /* 0 for no cell */
    bool saved;    /* holds a register that a callee saved for its caller */
    Value value;
} Cell;

Cells *cells_share(Cells *cells);
void cells_release(Cells *cells);

/* The cell that holds the byte at `address`. */
Cell cells_at(const Cells *cells, uint32_t address);
/* Adds a cell, in place of every one that shares a byte with it. */
void cells_put(Cells **cells, Cell cell);

/* May change the value, or set `bytes` to 0 to drop the cell. */
typedef void CellEditor(void *context, Cell *cell);
/* Offers every cell that has a byte from `first` to `last`. Returns how many words it visited. */
size_t cells_edit(Cells **cells, uint32_t first, uint32_t last, CellEditor *edit, void *context);

void cells_drop(Cells **cells, uint32_t first, uint32_t last);

/* Offers every cell of `cells` that `other` does not have as it is, beside the cell of `other`
 * with the same address and size, if there is one. Returns how many words it visited. */
typedef void CellMerger(void *context, Cell *cell, Cell other);
size_t cells_merge(Cells **cells, const Cells *other, CellMerger *merge, void *context);
