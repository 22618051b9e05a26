/* cfg/cfg.h - Functions, blocks and loops, recovered by following control flow.
 * A function is whatever its entry reaches without a call, so two of them may share code, and
 * symbols only help to tell a tail call from a jump. Functions are decoded on demand. */
#pragma once
#include "base/arena.h"
#include "image/image.h"
#include "isa/isa.h"

#define CFG_NONE UINT32_MAX

typedef enum {
    BLOCK_PLAIN,     /* falls through, branches or jumps to a fixed place */
    BLOCK_JUMP_REG,  /* a return, a jump table or a tail call through a pointer: values decide */
    BLOCK_CALL,      /* its taken successors are where the callee may return to */
    BLOCK_TAIL_CALL, /* the callee returns on behalf of this function */
    BLOCK_SERVICE,   /* a system call or a sleep, and then the next instruction */
    BLOCK_LEAVE,     /* a return from a trap */
    BLOCK_FAULT,
    BLOCK_INVALID, /* no instruction could be decoded here; the block is empty */
    BLOCK_STOP,    /* see cfg_set_stop(); its one instruction does not run */
} BlockEnd;

typedef struct {
    uint32_t block;
    bool taken; /* false for falling through, and for skipping a guarded last instruction */
} CfgEdge;

typedef struct {
    uint32_t address;
    const Insn *insns;
    uint32_t insn_count;
    uint32_t access_count; /* of all its instructions */
    uint32_t timed_count;  /* instructions with timed operands */
    BlockEnd end;
    uint32_t callee;      /* of a direct call or tail call, else CFG_NONE */
    DecodeStatus invalid; /* why, for BLOCK_INVALID */
    IsaMode mode;
    const CfgEdge *successors;
    uint32_t successor_count;
    uint32_t loop;   /* the innermost, or CFG_NONE */
    bool can_return; /* some path leads from here out of the function */
    RegSet live_in;  /* a guess by the calling convention: good for precision, not for proofs */
} CfgBlock;

/* The blocks from `header` up to but not including `end`. Every cycle passes a back edge: an edge
 * from inside a loop to its header. An irreducible loop is entered at other blocks too. */
typedef struct {
    uint32_t header, end;
    uint32_t parent; /* or CFG_NONE */
    uint32_t depth;  /* 1 for an outermost loop */
    bool irreducible;
} CfgLoop;

/* Blocks are in an order in which only back edges go backwards. Block 0 is the entry. */
typedef struct {
    uint32_t address;
    const CfgBlock *blocks;
    uint32_t block_count;
    const CfgLoop *loops; /* parents first */
    uint32_t loop_count;
    uint32_t insn_count;
    RegSet reads, writes; /* by it or its callees, saves apart; a guess, like live_in */
} CfgFunction;

typedef struct Cfg Cfg;

Cfg *cfg_new(Arena *arena, const Image *image, const Isa *isa);
/* Never fails: what cannot be decoded becomes a BLOCK_INVALID, an error only if it is reached.
 * The result lives as long as the arena. */
const CfgFunction *cfg_function(Cfg *cfg, uint32_t address);

/* The next cfg_function() decodes it again, with whatever has been revealed since. */
void cfg_forget(Cfg *cfg, uint32_t function);

/* What only values or annotations reveal. Each says whether it was news. */
/* The jump at `site` may go to `target`, or the call at `site` may return there. */
bool cfg_add_target(Cfg *cfg, uint32_t site, uint32_t target);
/* The call at `site` is a jump within its function that happens to set the link register. */
bool cfg_demote_call(Cfg *cfg, uint32_t site);

/* These forget every function that has been decoded. */
/* A block starts at `address`. */
void cfg_add_cut(Cfg *cfg, uint32_t address);
/* Each access to a system register is a block of its own. */
void cfg_cut_at_system_registers(Cfg *cfg);
/* Any exclusive store may fail, as when interrupts come. */
void cfg_lose_reservations(Cfg *cfg);
/* The only way out of `function`, which may be any address, is to come to `stop`. */
void cfg_set_stop(Cfg *cfg, uint32_t function, uint32_t stop);

/* Whether a jump from `function` to `target` starts another function. */
bool cfg_is_tail_call(const Cfg *cfg, uint32_t function, uint32_t target);
DecodeStatus cfg_decode(Arena *arena, const Image *image, const Isa *isa, uint32_t address,
                        IsaMode mode, Insn *insn);
/* Where `jump` goes, if `setup` runs just before it and puts a constant in its register. */
bool cfg_paired_target(const Insn *setup, const Insn *jump, uint32_t *target);

static inline const Insn *cfg_last_insn(const CfgBlock *block)
{
    return &block->insns[block->insn_count - 1];
}

/* How many loops there are from this one on that lie within it, itself included. */
static inline uint32_t cfg_nest_size(const CfgFunction *function, const CfgLoop *loop)
{
    uint32_t count = 1;
    while (loop + count < function->loops + function->loop_count && loop[count].header < loop->end)
        count++;
    return count;
}

static inline bool cfg_loop_holds(const CfgLoop *loop, uint32_t block)
{
    return loop->header <= block && block < loop->end;
}
