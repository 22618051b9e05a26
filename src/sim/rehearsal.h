/* sim/rehearsal.h - Guesses which way the code ahead will go, by running it on a copy of the
 * registers. It changes nothing, and a wrong guess costs only speed. */
#pragma once
#include "isa/insn.h"
#include "sim/memory.h"

enum { REHEARSAL_STORES = 16 };

typedef struct {
    const Memory *memory;
    uint32_t registers[REG_COUNT];
    struct {
        uint32_t address, value;
    } stores[REHEARSAL_STORES]; /* whole words, by their address */
} Rehearsal;

typedef struct {
    bool skipped, taken;
} Guess;

void rehearsal_start(Rehearsal *rehearsal, const Memory *memory, const uint32_t *registers);
Guess rehearse(Rehearsal *rehearsal, const Insn *insn);
