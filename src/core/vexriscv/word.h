/* core/vexriscv/word.h - A word as VexRiscv's decode stage sees it.
 * The stage looks at few bits, and acts on some of them whether or not the word is an instruction.
 * That matters because data behind a jump gets this far. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* How a word behaves past the decode stage. */
typedef enum {
    ROLE_BUBBLE,
    ROLE_PLAIN,
    ROLE_LOAD, /* that hits */
    ROLE_STORE,
    ROLE_UNCACHED_LOAD,
    ROLE_MISSING_LOAD,
    ROLE_COLLIDING_LOAD,
    ROLE_DIVIDE,
    ROLE_CSR,
    ROLE_FLUSH_DATA,
    ROLE_FLUSH_DATA_LINE,
    ROLE_BRANCH,   /* whose outcome is not known */
    ROLE_REDIRECT, /* a jump through a register, or a mispredicted branch */
    ROLE_TRAP,
    ROLE_TRAP_RETURN,
} VexRole;

typedef struct {
    VexRole role;
    bool illegal, flushes_code, predicted_taken;
    uint32_t successor; /* on the predicted path */
    /* Sets of registers: its sources, and its result if that cannot be bypassed from a stage. */
    uint32_t reads, late_in_execute, late_in_memory;
} VexWord;

VexWord vex_decode(uint32_t bits, uint32_t address);

/* One word for each way in which unknown data can behave on a wrong path, but for its registers. */
enum { VEX_STAND_IN_COUNT = 7 };
VexWord vex_stand_in(uint32_t index, uint32_t address);
