/* flow/references.h - Every mention of a code address in the ELF, found by a linear sweep.
 * It is the same for every entry, and read-only once found, so threads may share it. */
#pragma once
#include "cfg/cfg.h"

typedef struct References References;

typedef struct {
    uint32_t site, target;
} DirectTransfer;

const References *references_find(Arena *arena, const Image *image, const Isa *isa);
/* The calls, jumps and branches to an address from `first` to `last`, by target. */
const DirectTransfer *references_into(const References *references, uint32_t first, uint32_t last,
                                      size_t *count);
/* Whether data or an instruction may hold the function's address, or code may run on into it.
 * A word at `exempt` does not count. */
bool references_hide_callers(const References *references, Cfg *cfg, uint32_t function,
                             uint32_t exempt);
