/* pipemodel/outcome.h - All that one step of a core can come to.
 * The step is run once for each way through its tree of questions that the sites allow. */
#pragma once
#include "cachemodel/steps.h"
#include "pipemodel/pipemodel.h"

typedef uint32_t StateId; /* equal states have equal ids */

/* A capped answer. Its site is counted from its node's first, so that copies of a block agree. */
typedef struct {
    uint32_t site;
    uint8_t table; /* in Explorer.tables */
    uint8_t answer;
} Mark;

typedef uint32_t MarksId; /* a list of them, likewise; 0 is the empty one */

typedef struct {
    PipeCycles cycles;
    PipeTally tallies[PIPE_TALLY_COUNT];
} Cost;

/* The alternatives that no cap can tell apart and that end in the same state, taken as one. */
typedef struct {
    StateId state;
    MarksId marks;
    Cost cost;
} Outcome;

enum { TABLE_CACHES, TABLE_DATA, TABLE_COUNT };

typedef struct {
    const ModelRequest *request;
    const SiteTable *tables[TABLE_COUNT];
    Steps steps;
    uint64_t steps_left; /* once it is 0, outcomes are missing */

    Arena *arena;
    GPtrArray *states, *marks;
    GHashTable *state_ids, *marks_ids;
    GArray *trail;
} Explorer;

Explorer explorer_new(Arena *arena, const ModelRequest *request, const SiteTable *caches,
                      const SiteTable *data);
StateId explorer_state(Explorer *explorer, const CoreState *state);

/* These append to `outcomes`, an array of Outcome. */
void explore_step(Explorer *explorer, uint32_t node, uint32_t insn, const StepWay *way,
                  StateId state, GArray *outcomes);
void explore_exception(Explorer *explorer, CoreException exception, StateId state,
                       GArray *outcomes);

/* `first`, and then `second`. */
Outcome outcome_chain(Explorer *explorer, const Outcome *first, const Outcome *second);
/* Takes the last mark off a list that is not empty. */
Mark marks_pop(const Explorer *explorer, MarksId *marks);
/* Widens `cost` to cover `other` too. */
void cost_join(Cost *cost, const Cost *other);
