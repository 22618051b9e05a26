/* core/core.h - A core's timing, as a step from one small state to the next.
 *
 * A step times one instruction, from the previous retirement to its own. It is told the instruction
 * and where control went, and asks an oracle for every other fact. It is a pure function of the
 * state, the instruction, the code around it and the answers: the same answers so far lead to the
 * same next question. So the simulator, which answers from concrete hardware (core/hardware.h), can
 * keep the tree of questions and never step twice; and the analysis can walk that tree, giving
 * every answer that it cannot exclude. No answer is known to be the slowest. */
#pragma once
#include <string.h>

#include "isa/insn.h"
#include "range/range.h"
#include "target/target.h"

/* Opaque, and equal exactly when the bytes are. Times in it count from the last retirement, and
 * whatever can no longer matter is zero. It holds only for the address at which the step ended. */
typedef struct {
    uint64_t words[4];
} CoreState;

static inline bool core_state_equal(const CoreState *a, const CoreState *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

static inline uint32_t core_state_hash(const CoreState *state)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(state->words); i++)
        hash = (hash ^ hash >> 29 ^ state->words[i]) * 0x9e3779b97f4a7c15;
    return (uint32_t)(hash >> 32);
}

/* ---- Questions ---- */

/* What an access did in the caches: two bits a level, the first level lowest.
 * The second level is looked up once if the first misses, or if it is write-through and the access
 * a store. A dirty victim of the first level neither enters the second nor changes its order: it
 * only dirties a copy that is already there. */
enum {
    OUTCOME_HIT = 0,
    OUTCOME_MISS = 1,
    OUTCOME_WRITE_BACK = 2, /* the miss evicted a dirty line */
    OUTCOME_LEVEL_BITS = 2,
    OUTCOME_L2_MISS = OUTCOME_MISS << OUTCOME_LEVEL_BITS,
    OUTCOME_L2_WRITE_BACK = OUTCOME_WRITE_BACK << OUTCOME_LEVEL_BITS,
};

typedef enum {
    /* These five are the cache accesses: asking is what makes them happen. Each has a `slot`. */
    ASK_FETCH,      /* of `address`, which is cached: an outcome */
    ASK_LOAD,       /* of `access`, plus `address` bytes; its region is cached: an outcome */
    ASK_STORE,      /* likewise */
    ASK_FLUSH_CODE, /* empties the code port's first level, which is clean: always 0 */
    ASK_FLUSH_DATA, /* likewise for the data port */

    ASK_REGION,    /* of `access`: its Region.timing_class. Not asked if there is but one */
    ASK_ALIGNMENT, /* of `access`: 0 if its address is a multiple of its size, else address % 4 */
    ASK_OPERANDS,  /* core_operand_class() of the instruction's timed operands */
    /* 1 if `access` shares a byte with the store made `address` stores before the latest. */
    ASK_OVERLAP,

    /* Asking is also what trains the table. Neither is asked of a target without that table. */
    ASK_DIRECTION, /* once for each conditional branch: 1 if the bimodal table is wrong */
    ASK_TARGET,    /* once for each taken transfer: 1 if the BTB lacks it or has another target */

    ASK_UNCERTAIN, /* the analysis takes every possible answer, and the simulator `typical` */
} QuestionKind;

/* A store that the first level does not allocate fills no line there, and so is left out of that
 * level's count of misses. */
static inline bool access_writes_around(const Target *target, QuestionKind kind, uint32_t level)
{
    return kind == ASK_STORE && level == 0 && !target_cache(target, PORT_DATA, 0)->write_allocate;
}

typedef uint32_t AnswerSet; /* bit n for the answer n */

typedef struct {
    uint8_t kind;   /* QuestionKind */
    uint8_t slot;   /* of its CoreAccess */
    uint8_t access; /* counts the instruction's load and store micro-operations from 0 */
    uint8_t typical;
    uint32_t address;
    AnswerSet possible; /* all that this target can answer; never empty */
} Question;

typedef struct {
    void *context;
    uint32_t (*ask)(void *context, const Question *question);
} Oracle;

/* Memory as the fetch unit finds it, off the executed path too. `read` gives the halfword at an
 * even address, or false if it may be anything; the core then asks ASK_UNCERTAIN. */
typedef struct {
    const void *context;
    bool (*read)(const void *context, uint32_t address, uint16_t *halfword);
} CoreCode;

/* ---- Steps ---- */

typedef struct {
    const Insn *insn;
    uint32_t next_pc;
    bool taken;   /* it transfers control, if only to its neighbour */
    bool skipped; /* its guard failed */
} CoreInsn;

/* Every cycle has one cause. */
typedef enum {
    CAUSE_ISSUE, /* 1 for an instruction, or 0 if it is folded onto another */
    CAUSE_FLOW,
    CAUSE_INTERLOCK,
    CAUSE_UNIT,
    CAUSE_DATA,
    CAUSE_FETCH,
    CAUSE_REPLAY,
    CAUSE_COUNT,
} CycleCause;

typedef enum {
    CORE_EVENT_FETCH,       /* lookups in the code port's first cache, asked about or not */
    CORE_EVENT_CODE_REFILL, /* first-level lines filled, on a wrong path too */
    CORE_EVENT_DATA_REFILL,
    CORE_EVENT_WRONG_PATH_REFILL,
    CORE_EVENT_PREFETCH_HIT,
    CORE_EVENT_MISPREDICTION,
    CORE_EVENT_BTB_HIT,
    CORE_EVENT_STORE_QUEUE_FULL,
    CORE_EVENT_REPLAY,
    CORE_EVENT_SPLIT_ACCESS,
    CORE_EVENT_UNCACHED_ACCESS, /* data accesses that pass by the target's data cache */
    CORE_EVENT_CACHE_FLUSH,
    CORE_EVENT_COUNT,
} CoreEvent;

typedef struct {
    uint32_t cycles; /* the sum of `causes` */
    uint32_t causes[CAUSE_COUNT];
    uint8_t events[CORE_EVENT_COUNT];
    /* Of its code refills, those that began before the previous retirement, and those that began
     * no earlier than its own. A counter on the bus sees, during a call: the refills of its steps,
     * plus the late ones of the call, less the early ones of the first and the late of the last. */
    uint8_t early_refills, late_refills;
} CoreCost;

typedef struct Core Core;

/* Returns NULL, with the reason in `diag`, if no model can time this target faithfully.
 * A Core never changes, so threads may share it. */
const Core *core_new(Arena *arena, const Target *target, Diag *diag);
const Target *core_target(const Core *core);
/* Whether a load or store that is not naturally aligned traps. */
bool core_traps_misaligned(const Core *core);
/* Bit k: a step may ask a question of QuestionKind k. What is never asked need not be tracked. */
uint32_t core_question_kinds(const Core *core);
/* Bit e: CoreEvent e can happen on this target. */
uint32_t core_events(const Core *core);

/* Advances `state` over one instruction, and overwrites `cost`. */
void core_step(const Core *core, CoreState *state, const CoreInsn *step, const CoreCode *code,
               const Oracle *oracle, CoreCost *cost);

/* False if the target's evidence does not cover this instruction. Its steps then take a safe range,
 * and a result that includes it must not be called exact. */
bool core_is_measured(const Core *core, const Insn *insn);

/* The answer to ASK_OPERANDS, and all those that values from two ranges may give. */
uint32_t core_operand_class(const Core *core, const Insn *insn, uint32_t a, uint32_t b);
AnswerSet core_operand_classes(const Core *core, const Insn *insn, Range a, Range b);

/* ---- What a cache analysis must know ---- */

typedef enum {
    PURPOSE_OWN,
    PURPOSE_WRONG_PATH,
    PURPOSE_REPLAY,
    PURPOSE_PREFETCH,
} AccessPurpose;

/* The first four fields are those of the question that makes it happen. */
typedef struct {
    uint8_t kind; /* ASK_FETCH to ASK_FLUSH_DATA */
    uint8_t slot; /* below CORE_MAX_ACCESSES, and once in a list */
    uint8_t access;
    uint32_t address;
    uint8_t purpose; /* AccessPurpose */
    bool certain;    /* it happens from every state and with all answers, if its region is cached */
} CoreAccess;

enum { CORE_MAX_ACCESSES = 64 };

/* Lists, in order, all that a step may do to the caches from any state, and returns how many.
 * A step asks about each at most once, in this order. It may leave a fetch unasked, even a certain
 * one, if the latest access to that cache was to the same line and left it there: a hit that
 * changes nothing. */
size_t core_accesses(const Core *core, const CoreInsn *step, const CoreCode *code,
                     CoreAccess accesses[CORE_MAX_ACCESSES]);

/* ---- Starting, and leaving the program's own flow ---- */

/* An idle core that is about to fetch from `address`: after reset, or woken from sleep. */
CoreState core_idle_state(const Core *core, uint32_t address);

/* Appends to `states`, an array of CoreState, every state that the retirement of `transfer` can
 * leave on going to `address`, whatever ran before it; or, in its place, states that can be
 * as fast and as slow for any code. If `transfer` is NULL, it is any call or return.
 * Adds none that is already there. */
void core_entry_states(const Core *core, const Insn *transfer, uint32_t address,
                       const CoreCode *code, GArray *states);

typedef enum {
    EXCEPTION_ENTRY,
    EXCEPTION_RETURN, /* what is left after the step of the instruction that returns */
    EXCEPTION_TAIL_CHAIN,
    EXCEPTION_LAZY_SAVE, /* of floating-point state; control stays where it is */
} ExceptionPhase;

typedef struct {
    ExceptionPhase phase;
    uint32_t next_pc;
    bool float_frame;
} CoreException;

/* Like core_step(), between two instructions. It asks only ASK_UNCERTAIN, and issues nothing. */
void core_exception(const Core *core, CoreState *state, const CoreException *exception,
                    const Oracle *oracle, CoreCost *cost);
