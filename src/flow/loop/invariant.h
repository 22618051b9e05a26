/* flow/loop/invariant.h - A state that covers a loop's header in every pass.
 * What changes from pass to pass is a Variable. One that moves by a constant is start + step * k,
 * where k counts the passes, so that all such variables stay related. Any other lies in a range.
 * Each of these is a guess until a pass from the guessed state has been seen to stay within it. */
#pragma once
#include "flow/explore/explorer.h"

typedef enum {
    VARIABLE_NEW,
    VARIABLE_AFFINE,
    VARIABLE_DERIVED,
    VARIABLE_RANGED,
    VARIABLE_LOST,
} VariableKind;

/* A derived variable has moved from its start by `step` a pass, plus multiples of how far some
 * ranged ones have: a pointer beside its index, or a sum that the compiler keeps ready. */
enum { RELATION_MAX_VARIABLES = 3 };
typedef struct {
    uint32_t step, count;
    guint variables[RELATION_MAX_VARIABLES];
    uint32_t factors[RELATION_MAX_VARIABLES];
} Relation;

typedef struct {
    Space space;
    uint32_t address; /* or register */
    uint8_t bytes;
    VariableKind kind;
    Value start;
    Value header; /* in the latest header state */
    Term *probe;  /* how far it is from `start`, in the probe */

    Range drift; /* the change in one pass: a constant, if it is affine */
    Range hull;  /* of its values, less sp's base if `on_stack` */
    Range seen;  /* the same, but only as far as the latest pass bore out */
    Range limit; /* with `has_limit`: where an exit stops it, and so a likely end of its hull */
    Relation relation;
    bool has_limit;
    bool on_stack, from_stack, drift_used;
    bool is_tested, guards_exit; /* by an exit; as part of a ranking function */
    uint8_t hull_widenings, drift_widenings;
} Variable;

typedef struct {
    Machine *machine;
    State *base; /* all that does not change */
    GArray *variables;
    Range landmarks; /* what the exits compare with: a likely end for a range that grows */
    uint32_t rounds;
    bool keeps_data; /* it tracks cells that change wildly too, which are otherwise given up */
    Value counter;   /* of the latest header state */
} Invariant;

/* `other` is the header's state in a neighbouring pass, or NULL: a hint at what changes. */
Invariant invariant_new(Machine *machine, const State *start, const State *other, RegSet live);
Invariant invariant_copy(const Invariant *invariant);
void invariant_clear(Invariant *invariant);

static inline Variable *invariant_variable(const Invariant *invariant, guint index)
{
    return &g_array_index(invariant->variables, Variable, index);
}

/* False if the state no longer has the cell. */
bool variable_value(const Variable *variable, const State *state, Value *value);

/* The start state, with every variable made traceable through one pass. */
State *invariant_probe_state(Invariant *invariant);
/* The state after `counter` passes, which are at most `bound`. */
State *invariant_header_state(Invariant *invariant, Value counter, uint64_t bound);
/* Whether the states at the back edges are covered. If not, the invariant is now weaker. */
bool invariant_holds(Invariant *invariant, const State *header, const States *back);
/* relations.c: guesses from a probe's back edges which ranged variables are derived. */
void invariant_relate(Invariant *invariant, const States *back);
/* Makes a first guess at the ranges, once a probe has shown which way they grow. */
void invariant_extrapolate(Invariant *invariant);
/* Guesses instead that they reach no further than in `latest`, a state many passes on. */
void invariant_interpolate(Invariant *invariant, const State *latest);
/* Gives up at once the ranges that no exit tests, which would take rounds to find. */
void invariant_coarsen(Invariant *invariant);
/* Takes back widening that a pass has shown to be needless. False if there is little to gain. */
bool invariant_narrow(Invariant *invariant);
/* Replaces the affine variables of an exit state by constants, where they are. */
void invariant_settle(const Invariant *invariant, State *state);
