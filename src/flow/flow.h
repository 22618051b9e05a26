/* flow/flow.h - What the flow analysis proves about one entry, for any input.
 *
 * It gives two graphs. The *flow graph* has a node for each block in each calling context, and
 * linear rows over the counts of its edges. The *visit graph* is the same with loops and recursion
 * unrolled as far as the budget went, and so knows addresses and operands pass by pass. A real
 * call follows exactly one path through each. Both hold only what lies on a path to a return. */
#pragma once
#include "base/count.h"
#include "base/diag.h"
#include "cfg/cfg.h"
#include "range/range.h"

#define FLOW_NONE UINT32_MAX

typedef struct Fact Fact; /* annot/fact.h */

/* ---- Data ---- */

typedef struct {
    Range range;
    bool on_stack; /* `range` is an offset from sp at the root's entry, whose value is not known */
} FlowAddress;

enum { FLOW_RECENT_STORES = 3 };

typedef struct {
    FlowAddress address; /* of its first byte */
    bool reached;        /* false if its instruction is always skipped */
    /* Bit n: a load shares a byte with the store made n stores before the latest. */
    uint8_t may_overlap, must_overlap;
    /* Visits only. In pass k of the innermost folded loop the address is base + k * step, where
     * base stays the same until that loop is left. */
    bool sweeps;
    int32_t step;
    /* Visits only; family 0 says nothing. Outside folds, the addresses of one family differ by
     * exactly what their origins do, while their root runs. With `sweeps`, a fold's bases do. */
    uint32_t family, origin;
} FlowAccess;

typedef struct {
    Range values[2]; /* of Insn.timed_operands */
} FlowOperands;

/* What holds each time a block runs. */
typedef struct {
    const FlowAccess *accesses;   /* one per load or store micro-operation, in order */
    const FlowOperands *operands; /* one per instruction with timed operands, in order */
    /* Bit n is for the block's nth guarded instruction; blocks end before they have over 32. */
    uint32_t may_run, may_skip;
} FlowData;

/* ---- The flow graph ---- */

typedef enum {
    FLOW_EDGE_LOCAL,
    FLOW_EDGE_CALL,   /* edge 0 is the call of the entry, from FLOW_NONE */
    FLOW_EDGE_RETURN, /* the entry's own returns go to FLOW_NONE */
    /* Passes over code that is not analyzed and takes opaque_min to opaque_max cycles, up to the
     * retirement of its return. Caches, predictors and the pipeline then hold anything. */
    FLOW_EDGE_OPAQUE,
} FlowEdgeKind;

typedef struct {
    uint32_t from, to;
    FlowEdgeKind kind;
    bool taken; /* the last instruction of `from` transfers control, if only to its neighbour */
    uint64_t opaque_min, opaque_max;
} FlowEdge;

typedef struct {
    uint32_t context;
    uint32_t scope; /* the innermost */
    const CfgBlock *block;
    FlowData data;
    const uint32_t *in_edges, *out_edges;
    uint32_t in_count, out_count;
    const Range *registers; /* REG_ARCH_COUNT, at its start; NULL without `keep_registers` */
} FlowNode;

/* One copy of a function. It has one caller unless it is recursive, or shared to save work. */
typedef struct {
    const CfgFunction *function;
    uint32_t parent;    /* the first context that calls it; FLOW_NONE for context 0, the entry */
    uint32_t call_site; /* the address of that call */
    uint32_t scope;
    bool shared;
} FlowContext;

/* A context or one of its loops. Between entering a scope and leaving it, a run is only in nodes
 * of that scope, of its descendants, and of the shared contexts that these call. */
typedef struct {
    uint32_t parent; /* a lower index; FLOW_NONE for the entry and for a shared context */
    uint32_t context;
    uint32_t loop; /* in FlowResult.loops, or FLOW_NONE for the context as a whole */
    const uint32_t *entry_edges;
    uint32_t entry_count;
} FlowScope;

typedef enum {
    FLOW_BY_INDUCTION,
    FLOW_BY_EXECUTION,
    FLOW_BY_ANNOTATION,
} FlowOrigin;

enum { FLOW_LATE_PASSES = 2 }; /* of a loop, once what it waits for has come */

/* Counts are of back edges, as in FFX: the header runs once more per entry. */
typedef struct {
    uint32_t scope;
    const CfgLoop *cfg;
    uint32_t header_address;
    uint64_t min, max; /* per entry */
    uint64_t total;    /* per call of the entry */
    FlowOrigin origin; /* of `max` */
    const Fact *fact;  /* with FLOW_BY_ANNOTATION */
    /* If not 0, it waits for what comes at most this long after it is entered, and is left within
     * two passes of that. `max` then allows for one pass a cycle. */
    uint64_t wait_cycles;
    uint64_t working_passes; /* on top of those, if it is several waits with work between them */
    const uint32_t *back_edges;
    uint32_t back_count;
} FlowLoop;

typedef struct {
    uint32_t context;
    uint64_t depth;   /* activations at once */
    uint64_t total;   /* activations per call of the entry */
    const Fact *fact; /* NULL if proven */
} FlowRecursion;

typedef enum {
    FLOW_ROW_CALL, /* a shared context returns to a call as often as it was called there */
    FLOW_ROW_LOOP_MAX,
    FLOW_ROW_LOOP_MIN,
    FLOW_ROW_LOOP_TOTAL,
    FLOW_ROW_RECURSION,
    FLOW_ROW_EDGE_MAX,
    FLOW_ROW_EDGE_MIN,
    FLOW_ROW_PATHS, /* a weighted sum that no feasible path exceeds */
    FLOW_ROW_STATED,
} FlowRowKind;

typedef struct {
    uint32_t edge;
    int64_t factor;
} FlowTerm;

/* The sum of factor * count(edge) is <= 0, or == 0, over one call of the entry. No edge is named
 * twice. Edge 0 has count 1 and so carries any constant. */
typedef struct {
    FlowRowKind kind;
    bool equality;
    const FlowTerm *terms;
    uint32_t term_count;
    uint32_t address; /* of the code it speaks of */
    const Fact *fact; /* the annotation it comes from, or NULL */
} FlowRow;

/* ---- The visit graph ---- */

typedef struct {
    uint32_t to; /* a visit, or FLOW_NONE where the root returns */
    /* Of the flow graph. FLOW_NONE where a root other than 0 returns: that edge depends on the
     * caller, and is the one to the node at which the run goes on. */
    uint32_t edge;
    /* If not FLOW_NONE, `edge` calls this root, and the run goes on at `to` once that returns. */
    uint32_t through_root;
} VisitEdge;

typedef struct {
    uint32_t node;
    uint32_t fold; /* the innermost folded loop around it, or FLOW_NONE */
    FlowData data;
    const VisitEdge *edges; /* forwards, or back to the first visit of a fold around it */
    uint32_t edge_count;
    uint64_t min_runs, max_runs; /* per entry of its root; max_runs may be COUNT_UNBOUNDED */
} Visit;

/* The remaining passes of a loop, which share the visits from `first` up to but not including
 * `end`. It is entered only at `first`, and always after a pass that has visits of its own. */
typedef struct {
    uint32_t first, end;
    uint32_t parent;   /* a lower index, or FLOW_NONE */
    uint32_t loop;     /* in FlowResult.loops */
    uint64_t min, max; /* back edges per entry of the fold */
} VisitFold;

/* A function analyzed from a state that says nothing of its caller. Root 0 is the entry; others
 * serve shared contexts. Its visits are `first` up to but not including `end`. */
typedef struct {
    uint32_t context;
    uint32_t first, end;
} VisitRoot;

/* ---- The result ---- */

typedef struct {
    uint32_t function;
    uint32_t frame_bytes;
} FlowStackFrame;

/* The calls of the entry in the ELF. */
typedef struct {
    bool complete; /* its address is never taken, and there is no other way in */
    const uint32_t *sites;
    size_t site_count;
    bool sp_known;
    uint32_t sp;
} FlowCallers;

typedef struct {
    const char *id; /* stable, for JSON */
    const char *text;
} FlowAssumption;

typedef struct {
    const FlowNode *nodes; /* node 0 is the entry's first block */
    const FlowEdge *edges;
    const FlowContext *contexts;
    const FlowScope *scopes;
    const FlowLoop *loops;
    const FlowRecursion *recursions;
    const FlowRow *rows;
    size_t node_count, edge_count, context_count, scope_count, loop_count, recursion_count,
        row_count;

    const Visit *visits;
    const VisitFold *folds;
    const VisitRoot *roots;
    size_t visit_count, fold_count, root_count;
    const struct FlowPaths *paths; /* flow/paths.h */

    FlowCallers callers;
    uint64_t stack_bytes; /* below sp at the entry; COUNT_UNBOUNDED if there is no bound */
    const FlowStackFrame *deepest_path;
    size_t deepest_length;

    const uint32_t *left_out; /* where code starts that has no way to a return */
    size_t left_out_count;
    const FlowAssumption *assumptions;
    size_t assumption_count;
    uint64_t work; /* abstract instructions, that it took */
} FlowResult;
