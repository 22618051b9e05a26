/* flow/domain/state.h - An abstract machine state: a set of real ones, at one place on some paths.
 */
#pragma once
#include "flow/domain/cells.h"
#include "flow/domain/memory_map.h"
#include "flow/domain/value.h"

/* A register of a function, a cell on the stack, or a cell at a fixed address. Never 0. */
typedef uint64_t Location;
typedef enum { SPACE_REGISTER = 1, SPACE_STACK, SPACE_GLOBAL } Space;

static inline Location location_of_cell(Space space, uint32_t address)
{
    return (Location)space << 56 | address;
}

static inline Location location_of_register(uint32_t function, Reg reg)
{
    return (Location)SPACE_REGISTER << 56 | (Location)reg << 32 | function;
}

/* Stack cells are kept at their offset from the root's sp plus this, which keeps them in order. */
#define STACK_BIAS 0x80000000U

/* Where an access may go. */
typedef struct {
    enum {
        REACH_STACK,  /* `range` is an offset from the root's sp */
        REACH_GLOBAL, /* no local */
        REACH_ANY,    /* a global or a local that has escaped */
        REACH_LOST,   /* a global or any local */
    } kind;
    Range range;
} Reach;

typedef struct {
    Value address;
    bool exact; /* `address` is known; otherwise only `reach` is */
    uint8_t bytes;
    Reach reach;
} Site;

/* A cell whose address is known only as a term, such as that of table[i]. */
typedef struct {
    Site site;
    bool saved;
    Value value;
} IndexedCell;

/* Offsets from the root's sp that unknown pointers may reach. */
typedef struct {
    int32_t first, last;
    bool is_volatile;
} Escape;

/* The way that a branch went, kept while later branches may depend on the same values. */
typedef struct {
    uint32_t site;
    bool taken;
    Condition condition; /* that held */
    uint32_t depth;      /* of the call that it was made in */
} Decision;

/* The links of the log that lead to a state. */
typedef struct {
    uint32_t first, last;
} LinkList;

enum { MAX_INDEXED_CELLS = 12, MAX_ESCAPES = 8, MAX_DECISIONS = 6 };

typedef struct {
    Value registers[REG_COUNT];
    RegSet untouched; /* still hold what the function's caller left in them */
    Cells *stack, *globals;
    uint32_t indexed_count, escape_count, decision_count;
    uint32_t group; /* states that entered a function apart stay apart */
    IndexedCell indexed[MAX_INDEXED_CELLS];
    Escape escapes[MAX_ESCAPES];
    Site recent_stores[FLOW_RECENT_STORES];
    Decision decisions[MAX_DECISIONS];
    Value tally;   /* back edges of one chosen loop, for a proof that counts them */
    uint64_t cost; /* in a proof that weighs paths: no less than the weight of the way here */
    int64_t time;  /* how far it has come through the nest that `timed_by` unrolls */
    uint32_t timed_by;
    LinkList links;
    uint32_t step; /* of the log, while it runs a block */
    Knowledge known;
} State;

/* A function that has a frame on the stack. */
typedef struct StackUser StackUser;
struct StackUser {
    const StackUser *caller;
    uint32_t function, pc;
    Value entry_sp;
    const Value *registers; /* at its pending call; NULL for the function that is running */
};

/* Which of the default assumptions an analysis has leant on. */
enum {
    RELIED_ON_CONSTANTS = 1,
    RELIED_ON_STABLE_GLOBALS = 2,
    RELIED_ON_SAVED_REGISTERS = 4,
    RELIED_ON_EXTENTS = 8,
    RELIED_ON_CONVENTION = 16,
    RELIED_ON_ROUTINES = 32,
};

/* What the operations on all states of one root share. */
typedef struct {
    Terms *terms;
    const Image *image;
    const Isa *isa;
    MemoryMap *map;
    Value stack_base;
    /* Stand for a register's value that was given up. Each read makes a new atom of them. */
    Value forgotten, forgotten_address;
    const StackUser *running;
    uint32_t relied_on;
    uint64_t swept_words;  /* of memory, by operations whose cost grows with it */
    uint64_t joined_cells; /* in all, that differed */
    bool escapes_change;   /* other code may write any local that has escaped */
} Machine;

/* Every register but sp holds an atom of its own, and memory holds anything. */
State *state_new(Machine *machine);
State *state_copy(const State *state);
void state_free(State *state);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(State, state_free)

static inline Cells **state_cells(State *state, Space space)
{
    return space == SPACE_STACK ? &state->stack : &state->globals;
}

Value state_read(Machine *machine, State *state, Reg reg);
void state_write(State *state, Reg reg, Value value);
/* Giving up a value must not lose the fact that it may be an address on the stack. */
void state_forget_register(const Machine *machine, State *state, Reg reg);
void state_forget_cell(Machine *machine, Cell *cell);
void state_forget_recent_stores(State *state);
bool state_is_forgotten(const Machine *machine, Value value);

/* Makes `state` cover `other` too. Registers outside `live` need not be kept. Leaves the links. */
void state_join(Machine *machine, State *state, const State *other, RegSet live);
/* Drops what is known of atoms that nothing holds any more, if room is short. */
void state_tidy(Machine *machine, State *state);
/* Whether a register of `live`, the running function's frame or the cell it was read from still
 * holds the atom. Of a large frame it looks only at the ends, where the scalars are. */
bool state_holds(const Machine *machine, const State *state, const Term *atom, RegSet live);

/* The offset from the root's sp, if the value is an address on the stack. */
bool state_stack_offset(const State *state, Value value, Range *offset);
/* False if it was covered already. */
bool state_add_escape(State *state, Escape escape);
