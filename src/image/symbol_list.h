/* image/symbol_list.h - The functions of a program for any machine, to name the addresses in a
 * log from real hardware. */
#pragma once
#include "base/diag.h"

typedef struct {
    const char *name;
    uint64_t address; /* without the Thumb bit */
    uint64_t size;    /* as stated or, failing that, up to the next symbol; 0 for the last */
} ListedSymbol;

typedef struct {
    const ListedSymbol *symbols; /* by address; of several aliases, only the best name */
    size_t count;
    bool thumb; /* addresses in a log may have bit 0 set */
} SymbolList;

/* Reads a linked ELF of any machine, class and byte order, or the output of `nm` (with or without
 * -S). NULL, with a DIAG_BAD_INPUT, if it is neither or names no code. */
const SymbolList *symbol_list_load(Arena *arena, const char *path, Diag *diag);
/* The innermost symbol that holds the address, or NULL. Ignores the Thumb bit. */
const ListedSymbol *symbol_list_at(const SymbolList *list, uint64_t address);
