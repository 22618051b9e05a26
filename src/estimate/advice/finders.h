/* estimate/advice/finders.h - What the finders of each family of advice are given. */
#pragma once
#include "estimate/advice/advisor.h"

#define FUSION_CHANGE "fuse this loop with the one before it, if no pass needs a later one of that"

typedef struct {
    const Job *job;
    const Image *image;
    const Target *target;
    Arena *arena; /* scratch */
    const uint32_t
        *way; /* by block: how the worst path leaves it, or CFG_NONE if it is not on it */
    GArray *savings;
} Advisor;

/* `each` summed over the runs of the block on the worst path. */
const Poly *advisor_over_runs(const Advisor *advisor, uint32_t block, const Poly *each);
const Poly *advisor_times_runs(const Advisor *advisor, uint32_t block, double each);
/* Copies the advice, and gives it the position of its address if it has none. If the same advice is
 * there already, for another reason, the two become one. */
void advisor_add(const Advisor *advisor, Advice advice, const Poly *cycles);
/* Advice about the loop with that index. */
Advice advisor_at_loop(const Advisor *advisor, const CfgFunction *cfg, uint32_t loop,
                       const char *kind);

/* The ways of the worst path, with every term at its nominal or given value. */
const uint32_t *worst_path_ways(const Advisor *advisor);

void find_in_instructions(const Advisor *advisor);
void find_in_loops(const Advisor *advisor);
void find_in_placement(const Advisor *advisor);
void find_in_layout(const Advisor *advisor);

/* A load or store of a block. */
typedef struct {
    const Insn *insn;
    const Poly *address; /* expanded */
    bool store;
    uint32_t block;
    double cycles; /* its share of the instruction's */
} BlockAccess;

/* An array of BlockAccess, for the blocks from `first` up to `end`. */
GArray *advisor_accesses(const Advisor *advisor, uint32_t first, uint32_t end);
/* Whether the address is the same in all passes of the loop. */
bool advisor_is_invariant(const Advisor *advisor, uint32_t loop, const Poly *address);
bool advisor_has_calls(const Advisor *advisor, const CfgLoop *loop);
