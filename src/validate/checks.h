/* validate/checks.h - The parts of a CallCheck. Each follows one call at a time, and is told of
 * it by call_check.c, which finds the call's way through the flow graph. */
#pragma once
#include "cachemodel/site.h"
#include "validate/call_check.h"

/* What every part may read. */
typedef struct {
    Arena *arena;
    Sim *sim;
    const Image *image;
    const Isa *isa;
    const BoundResult *bound;
    const FlowResult *flow;
    ClaimLog *log;
    uint32_t entry_sp;
    uint32_t root_sp; /* at the entry of the innermost VisitRoot that is running */
    RunUsage *usage;  /* of this call so far */
} CheckScene;

static inline uint32_t scene_node_address(const CheckScene *scene, uint32_t node)
{
    return scene->flow->nodes[node].block->address;
}

/* The sum of factor * count(edge). A product needs up to 127 bits. */
__extension__ typedef __int128 WideCount;

static inline WideCount scene_sum(const CheckScene *scene, const FlowTerm *terms, uint32_t count)
{
    WideCount sum = 0;
    for (uint32_t i = 0; i < count; i++)
        sum += (WideCount)terms[i].factor * (WideCount)scene->usage->edges[terms[i].edge].runs;
    return sum;
}

/* ---- data_check.c: addresses, overlaps, operands and guards ---- */

/* Where an instruction's entries are in the FlowData of its block. */
typedef struct {
    uint32_t access, operand, guard;
    SimAccess stores[FLOW_RECENT_STORES]; /* of this call, latest first; 0 bytes if unknown */
} DataCursor;

/* `scope` says, for messages, whose claims these are. */
void data_check_step(const CheckScene *scene, const FlowData *data, const DataCursor *cursor,
                     const SimStep *step, const char *scope);
void data_cursor_advance(DataCursor *cursor, const SimStep *step);
void data_check_registers(const CheckScene *scene, const FlowNode *node);

/* ---- count_check.c: loops, recursion and rows ---- */

typedef struct CountCheck CountCheck;
CountCheck *count_check_new(const CheckScene *scene);
void count_check_begin(CountCheck *check);
/* The edge was taken, and leads to the activation at `depth`; the entry's is 1. */
void count_check_edge(CountCheck *check, uint32_t edge, uint32_t depth);
/* The context gains or loses an activation. */
void count_check_activation(CountCheck *check, uint32_t context, bool begins);
/* The annotation of an open loop that has used up all its passes, or NULL. */
const Fact *count_check_exhausted(const CountCheck *check);
void count_check_end(CountCheck *check);
void count_check_abandon(CountCheck *check);

/* ---- visit_check.c: the visit graph ---- */

typedef struct VisitCheck VisitCheck;
VisitCheck *visit_check_new(const CheckScene *scene);
void visit_check_begin(VisitCheck *check);
void visit_check_step(VisitCheck *check, const DataCursor *cursor, const SimStep *step);
void visit_check_edge(VisitCheck *check, uint32_t edge);
/* Whether the current visit has a way along this flow edge. */
bool visit_check_expects(const VisitCheck *check, uint32_t edge);

/* ---- model_check.c: the cache and pipeline models ---- */

typedef struct ModelCheck ModelCheck;
ModelCheck *model_check_new(const CheckScene *scene);
void model_check_begin(ModelCheck *check);
void model_check_step(ModelCheck *check, SitePlace place, const SimStep *step);
void model_check_block(ModelCheck *check, uint32_t edge, uint64_t cycles);
/* Adds those since it was last asked. */
void model_check_take_misses(ModelCheck *check, uint64_t misses[TARGET_MAX_CACHES]);
void model_check_end(ModelCheck *check);

/* ---- fact_check.c: annotations and assumptions, which need no graph ---- */

typedef struct FactCheck FactCheck;
FactCheck *fact_check_new(const CheckScene *scene);
void fact_check_begin(FactCheck *check, uint32_t entry);
/* The context has just been called. */
void fact_check_enter(FactCheck *check, uint32_t context, uint32_t frame_sp);
/* Before an instruction. `context` is FLOW_NONE if the call has left the graph. */
void fact_check_arrive(FactCheck *check, uint32_t context, uint32_t address, uint32_t frame_sp);
/* After it. `accesses` are the claims on its accesses, or NULL. */
void fact_check_step(FactCheck *check, const SimStep *step, const FlowAccess *accesses);
/* The annotation that gives the time of the call or service that was just made, or NULL. */
const Fact *fact_check_cost(FactCheck *check, uint32_t callee);
/* The annotation by which the function that was just called never returns, or NULL. */
const Fact *fact_check_noreturn(const FactCheck *check, uint32_t callee);
