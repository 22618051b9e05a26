/* core/hardware.h - A target's concrete caches and predictor tables, which answer a step's
 * questions for one real run. */
#pragma once
#include "core/cache.h"
#include "core/core.h"

typedef struct Hardware Hardware;

/* Caches and the BTB start empty, and branches weakly not taken. */
Hardware *hardware_new(Arena *arena, const Core *core, uint32_t seed);
/* Random contents everywhere, the same for the same arguments. Caches favour the lines at the
 * `count` addresses in `likely`, and the BTB transfers among them. */
void hardware_scramble(Hardware *hardware, uint32_t seed, const uint32_t *likely, size_t count);
/* Both are of the same core. */
void hardware_copy(Hardware *to, const Hardware *from);

typedef struct {
    uint32_t address, bytes;
} DataAccess;

/* What one instruction did. */
typedef struct {
    CoreInsn step;
    uint32_t operands[2];       /* the values of Insn.timed_operands before it */
    const DataAccess *accesses; /* its loads and stores, in order */
    /* The stores before it, latest first; at least HARDWARE_RECENT_STORES, unused ones 0 bytes. */
    const DataAccess *recent_stores;
} Execution;

enum { HARDWARE_RECENT_STORES = 3 };

/* Answers any question, and does to caches and tables what asking it stands for. */
uint32_t hardware_answer(Hardware *hardware, const Question *question, const Execution *execution);

/* ---- The parts of hardware_answer(), for a caller in a hurry ---- */

/* `kind` is ASK_FETCH, ASK_LOAD or ASK_STORE, and `address` is cached. Returns the outcome. */
uint32_t hardware_access(Hardware *hardware, QuestionKind kind, uint32_t address);
/* The port's first level, or NULL. Where cache_quick_hit() holds, a fetch or a load is OUTCOME_HIT
 * and needs only cache_note_hit(); so does a store, if that level is write-through and the only
 * one. */
Cache *hardware_first_level(const Hardware *hardware, Port port);

static inline uint32_t access_alignment(DataAccess access)
{
    return (access.address & (access.bytes - 1)) == 0 ? 0 : access.address & 3;
}

static inline bool accesses_overlap(DataAccess load, DataAccess store)
{
    return store.bytes != 0 && (load.address - store.address < store.bytes ||
                                store.address - load.address < load.bytes);
}
