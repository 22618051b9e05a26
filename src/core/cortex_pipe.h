/* core/cortex_pipe.h - One instruction on its way through a Cortex-M3 or M4, and its execute stage.
 * A step runs the fetch unit from the cycle in which its instruction could first be decoded, which
 * is the previous one's last. So running cycles and paying for them are two things. */
#pragma once
#include "core/cortex_fetch.h"

/* The previous instruction, as far as this one cares. */
typedef enum {
    AFTER_OTHER,
    AFTER_LOAD,          /* its data phase can overlap the next address phase */
    AFTER_STORE,         /* its data phase comes after it */
    AFTER_INDEXED_STORE, /* takes in its data phase, which only a NOP can overlap */
    AFTER_MULTIPLY,
    AFTER_SLOW_MULTIPLY,
    AFTER_DSP_MULTIPLY,
} After;

typedef struct {
    FetchState fetch;
    uint32_t float_results; /* the singles that the previous instruction is still computing */
    uint16_t results;       /* the core registers that it wrote */
    uint16_t late;          /* those of them that come too late to form an address */
    uint16_t draining;      /* cycles until the store buffer is empty */
    uint8_t dividing;       /* cycles until the FPU's divider is done */
    uint8_t paid;           /* cycles before its retirement that the fetch unit has yet to run */
    uint8_t after;          /* After */
    uint8_t bus;            /* of its data */
    bool set_flags;
    bool can_fold; /* an IT was decoded along with it */
} M3State;

typedef struct {
    const Step *step;
    const Insn *insn;
    ThumbOperation operation; /* THUMB_NOP if it is skipped */
    FetchUnit fetch;
    M3State before, after;
    CortexData data; /* its `timing` is NULL if there are no accesses */
    bool waited;     /* in decode */
    bool spare;      /* the halfword after it was in the queue when it was decoded */
    uint32_t credit; /* cycles that are paid for but have not been run */
} Pipe;

static inline bool pipe_is_m4(const Pipe *pipe)
{
    return pipe->step->core->model == &cortex_m4_model;
}

static inline bool pipe_loads_once(const Pipe *pipe)
{
    return (pipe->operation == THUMB_LDR && !pipe->step->taken) || pipe->operation == THUMB_LDREX;
}

static inline bool pipe_follows_multiply(const Pipe *pipe)
{
    return pipe->before.after >= AFTER_MULTIPLY;
}

void pipe_tick(Pipe *pipe, uint32_t cycles);
void pipe_pay(Pipe *pipe, CycleCause cause, uint32_t cycles);
/* Pays for cycles of which silicon may hide up to `doubt`. */
void pipe_pay_in_doubt(Pipe *pipe, CycleCause cause, uint32_t cycles, uint32_t doubt);
/* Runs them and pays for them. */
void pipe_stall(Pipe *pipe, CycleCause cause, uint32_t cycles);
/* What silicon may add to the typical course of things. It leaves no mark on the state. */
void pipe_allow(Pipe *pipe, CycleCause cause, uint32_t cycles);

/* Everything after decode, short of a jump's refill. */
void pipe_execute(Pipe *pipe);
