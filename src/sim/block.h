/* sim/block.h - Code as the simulator runs it: traces of instructions with one entry.
 * A block runs on through direct jumps and calls, and through the likelier side of a branch or a
 * guard. Every other way out is one of its exits. */
#pragma once
#include "core/hardware.h"
#include "sim/sim.h"

enum {
    BLOCK_MAX_INSNS = 32,
    BLOCK_MAX_EXITS = 3 * BLOCK_MAX_INSNS + 1,
    /* A block's accesses are numbered by slots, which follow those of the stores before it. */
    FIRST_SLOT = HARDWARE_RECENT_STORES,
    SLOT_COUNT = FIRST_SLOT + 64,
};

typedef enum {
    BLOCK_FAST,   /* for the engine; it may be empty, if the first instruction is not for that */
    BLOCK_SINGLE, /* one instruction for the interpreter, or none if it cannot be decoded */
    BLOCK_KIND_COUNT,
} BlockKind;

/* The exits of a BLOCK_SINGLE, which are all dynamic. */
enum { EXIT_NEXT, EXIT_TAKEN, EXIT_SKIPPED };

typedef struct {
    uint32_t next_pc;   /* unless `dynamic` */
    uint8_t insn_count; /* retired on the way to it */
    IsaMode next_mode;
    bool taken, skipped; /* of the last of those */
    bool dynamic;
    bool runs_next;    /* the next instruction's guard is known to hold */
    uint8_t observers; /* a bit for each that wants the last instruction */
} Exit;

typedef struct {
    Insn insn;
    bool taken, skipped; /* on the way to the next in the block */
    uint8_t first_slot;
    uint8_t bail_exit;  /* before it, if it has accesses */
    uint8_t guard_exit; /* if it is skipped; or before it, if it is not and the block skips it */
    uint8_t side_exit;  /* the way of its branch or jump that the block does not follow */
} BlockInsn;

typedef struct Code Code;

typedef struct {
    uint32_t address;
    IsaMode mode;
    BlockKind kind;
    bool runs_first; /* it does not skip its first instruction, and so always makes progress */
    BlockInsn *insns;
    uint32_t insn_count;
    const Exit *exits; /* the last is for running off the end, unless a register jump ends it */
    uint32_t exit_count;
    const Code *code; /* of a BLOCK_FAST that is not empty */
} Block;

/* The block at the machine's pc. It lives until the translations are dropped. */
const Block *block_find(Sim *sim, BlockKind kind, bool runs_first);
GHashTable *block_table_new(void);
GHashTable *block_insn_table_new(void);

/* Decodes from simulated memory, and has the translations dropped when those bytes change. */
DecodeStatus block_decode(Sim *sim, uint32_t address, IsaMode mode, Insn *insn);

static inline const Uop *insn_transfer(const Insn *insn)
{
    const Uop *last = insn->uop_count > 0 ? &insn->uops[insn->uop_count - 1] : NULL;
    return last != NULL && last->op >= OP_BRANCH ? last : NULL;
}
