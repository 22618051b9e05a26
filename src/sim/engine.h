/* sim/engine.h - Runs blocks of ordinary instructions fast, one after the other. */
#pragma once
#include "sim/timing.h"

/* One operation of a compiled block. Each handler ends by calling the next. Compilers turn that
 * into a jump; where one does not, the horizon bounds the depth of the stack. The result is as
 * engine_run()'s. */
typedef uint32_t (*Handler)(Sim *sim, const Code *op, Node *node);

struct Code {
    Handler run;
    Reg dst, a, b;
    uint8_t c; /* a register, or the number of an exit, a slot or an instruction */
    uint32_t imm;
};

enum { ENGINE_MAX_CYCLES = 1024 }; /* from now to the horizon */
#define ENGINE_DONE UINT32_MAX

const Code *engine_compile(Sim *sim, const Block *block);

/* Runs from a node until the horizon or a path that is not linked, and returns ENGINE_DONE. If an
 * access needs the interpreter, it stops with the pc at that instruction, and returns the number of
 * the micro-operation. */
static inline uint32_t engine_run(Sim *sim, Node *node)
{
    const Code *code = node->block->code;
    return code->run(sim, code, node);
}
