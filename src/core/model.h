/* core/model.h - What a core's model provides, and what it may use. core/core.h has the contract.
 * A model keeps its own struct, without padding, in a CoreState by way of STATE_LOAD and
 * STATE_STORE. To add one, declare it here and list it in core/core.c. */
#pragma once
#include "core/core.h"

typedef struct {
    const char *name;
    uint32_t fallback, min, max;
    const char *const *choices; /* if not NULL, the names of the values from 0, up to a NULL */
} CoreParameter;

enum { CORE_MAX_PARAMETERS = 32 };

typedef struct CoreModel CoreModel;

/* Which end of each uncertain range the simulator takes. */
typedef enum { CORE_TYPICAL, CORE_FASTEST, CORE_SLOWEST } CoreUncertain;

struct Core {
    const CoreModel *model;
    const Target *target;
    uint32_t parameters[CORE_MAX_PARAMETERS]; /* in the order of CoreModel.parameters */
    uint32_t uncertain;                       /* a CoreUncertain; every model has this setting */
    /* These start as the model's own, and `configure` may change them. */
    uint32_t question_kinds, events;
    bool traps_misaligned;
    const void *derived; /* whatever else `configure` works out */
};

/* One step in progress. In core_accesses(), `oracle` and `cost` are NULL. */
typedef struct {
    const Core *core;
    const Insn *insn; /* NULL in an exception */
    uint32_t next_pc;
    bool taken, skipped;
    const CoreCode *code;
    const Oracle *oracle;
    CoreCost *cost;
} Step;

typedef struct {
    CoreAccess *items;
    size_t count;
} AccessList;

struct CoreModel {
    const char *name;
    const CoreParameter *parameters;
    size_t parameter_count;
    /* Regions and caches that the target has add their own questions to these. */
    uint32_t question_kinds, events;
    bool traps_misaligned;

    /* Refuses, in `diag`, whatever it cannot time. */
    void (*configure)(Core *core, Arena *arena, Diag *diag);
    void (*step)(const Step *step, CoreState *state);
    void (*exception)(const Step *step, const CoreException *exception, CoreState *state);
    CoreState (*idle_state)(const Core *core, uint32_t address);
    void (*entry_states)(const Core *core, const Insn *transfer, uint32_t address,
                         const CoreCode *code, GArray *states);

    /* The rest may be NULL: no caches, no timed operands, everything measured. */
    void (*accesses)(const Step *step, AccessList *list);
    uint32_t (*operand_class)(const Core *core, const Insn *insn, uint32_t a, uint32_t b);
    AnswerSet (*operand_classes)(const Core *core, const Insn *insn, Range a, Range b);
    bool (*is_measured)(const Core *core, const Insn *insn);
};

extern const CoreModel cortex_m0_model, cortex_m0plus_model, cortex_m3_model, cortex_m4_model;
extern const CoreModel generic_model, hazard3_model, ibex_model, picorv32_model, vexriscv_model;

#define BIT(n) (UINT32_C(1) << (n))

#define STATE_LOAD(own, state) memcpy(&(own), state, sizeof(own))
#define STATE_STORE(state, own)                                                                    \
    do {                                                                                           \
        _Static_assert(sizeof(own) <= sizeof(CoreState), "too large for a CoreState");             \
        *(state) = (CoreState){ 0 };                                                               \
        memcpy(state, &(own), sizeof(own));                                                        \
    } while (0)

/* ---- Accounting ---- */

static inline void step_spend(const Step *step, CycleCause cause, uint32_t cycles)
{
    step->cost->cycles += cycles;
    step->cost->causes[cause] += cycles;
}

/* For a model that works in times: charges whatever lies between `*charged` and `time`. */
static inline void step_spend_until(const Step *step, int32_t *charged, CycleCause cause,
                                    int32_t time)
{
    if (time > *charged) {
        step_spend(step, cause, (uint32_t)(time - *charged));
        *charged = time;
    }
}

static inline void step_count(const Step *step, CoreEvent event)
{
    step->cost->events[event]++;
}

/* ---- Asking. A question with one possible answer and no effect is not put. ---- */

/* An outcome; OUTCOME_MISS, unasked, if `address` is not cached. */
uint32_t step_ask_fetch(const Step *step, uint8_t slot, uint32_t address);
/* `kind` is ASK_LOAD or ASK_STORE, of the byte `offset` into an access whose region is cached. */
uint32_t step_ask_data(const Step *step, QuestionKind kind, uint8_t slot, uint8_t access,
                       uint32_t offset);
void step_flush(const Step *step, Port port, uint8_t slot);
const RegionTiming *step_ask_region(const Step *step, uint8_t access);
uint32_t step_ask_alignment(const Step *step, uint8_t access);
uint32_t step_ask_operands(const Step *step);
bool step_ask_overlap(const Step *step, uint8_t access, uint32_t stores_ago);
/* ASK_DIRECTION or ASK_TARGET: whether the table was wrong. */
bool step_ask_predictor(const Step *step, QuestionKind kind);
/* A value from `min` to `max`, which are less than 32 apart. */
uint32_t step_ask_uncertain(const Step *step, uint32_t min, uint32_t typical, uint32_t max);
/* The one of the three that the simulator is to take. */
uint32_t core_simulated(const Core *core, uint32_t min, uint32_t typical, uint32_t max);
/* What a region's unsure wait states, which are fewer than 32, add to an access. */
uint32_t step_ask_unsure_waits(const Step *step, const RegionTiming *timing);
/* Only `min`, `typical` or `max`, however far apart: for cycles that leave no mark on the state. */
uint32_t step_ask_extremes(const Step *step, uint32_t min, uint32_t typical, uint32_t max);

/* ---- Looking things up ---- */

/* The nth load or store among an instruction's micro-operations. */
const Uop *insn_access(const Insn *insn, uint32_t access);
/* The timing of fetches from `address`. In a gap, that of the first region. */
const RegionTiming *core_code_timing(const Core *core, uint32_t address);
bool core_code_is_cached(const Core *core, uint32_t address);
bool code_read_word(const CoreCode *code, uint32_t address, uint32_t *word);

/* Leaves out a fetch that is not cached, and any other access by a port that has no cache. */
void access_list_add(AccessList *list, const Core *core, CoreAccess access);
void core_states_add(GArray *states, const CoreState *state);

/* ---- Refusing, for `configure` ---- */

/* "the model of NAME cannot time WHAT" */
void core_refuse(const Core *core, Diag *diag, DiagPlace place, const char *what_format, ...)
    G_GNUC_PRINTF(4, 5);
void core_refuse_caches(const Core *core, Diag *diag);
void core_refuse_predictor(const Core *core, Diag *diag);
/* Unless the target's instruction set starts with `prefix`. */
void core_require_isa(const Core *core, const char *prefix, Diag *diag);
