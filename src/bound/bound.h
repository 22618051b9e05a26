/* bound/bound.h - Bounds one entry: runs the flow, cache, pipeline and path analyses in order. */
#pragma once
#include "flow/bind.h"

typedef struct Target Target;           /* target/target.h */
typedef struct Core Core;               /* core/core.h */
typedef struct CacheModel CacheModel;   /* cachemodel/cachemodel.h */
typedef struct PipeModel PipeModel;     /* pipemodel/pipemodel.h */
typedef struct IlpProblem IlpProblem;   /* cert/problem.h */
typedef struct Certificate Certificate; /* cert/cert.h */

typedef struct {
    const Image *image;
    const Target *target;
    const Isa *isa;
    const Annotations *annotations; /* may be NULL */
    uint32_t entry;
    bool is_handler; /* of an exception, so that its entry and return are timed too */
    bool sp_given;
    uint32_t sp;
    bool keep_registers;        /* fill in FlowNode.registers, for checking them against runs */
    uint32_t effort;            /* multiplies every budget; 0 counts as 1 */
    const FlowSetting *setting; /* this and the next two may be left 0 */
    const GArray *start_states; /* as in ModelRequest */
    bool plain_frames;
    const References *references; /* as in FlowRequest: entries of one image may share them */
    uint64_t spent_work;          /* as in FlowRequest */
} BoundRequest;

typedef struct {
    uint64_t runs, cycles;
} BoundTally;

/* What one copy of a function, or all its copies, take on the worst path. */
typedef struct {
    uint32_t function; /* its address */
    uint64_t calls;
    uint64_t self_cycles;  /* these add up to the WCET */
    uint64_t total_cycles; /* with callees; a shared context is counted under its first caller */
} BoundShare;

/* The worst case. It explains the WCET, and is no part of its proof. */
typedef struct {
    /* The cycles of each array add up to the WCET. An edge has those of the node it leaves. */
    const BoundTally *edges; /* by edge of the flow graph */
    const BoundTally *nodes;
    bool integral; /* false if the optimum mixes several paths, so that the runs are rounded */

    /* For each of Target.caches, by edge of the flow graph. */
    const double *const *misses;

    const BoundShare *contexts;  /* by context of the flow graph */
    const BoundShare *functions; /* the most self_cycles first */
    size_t function_count;

    uint64_t waiting_cycles; /* in loops that an annotation bounds by what they wait for */
    uint64_t opaque_cycles;  /* stated for code that is not analyzed */
} BoundPath;

/* Of one kind of event, such as the misses of one cache, over one call. */
typedef struct {
    const char *id;    /* stable, for JSON: "icache_misses" */
    uint64_t min, max; /* proven for every run; max may be COUNT_UNBOUNDED */
    uint64_t on_worst_path;
} BoundEvents;

typedef struct {
    BoundRequest request; /* that it answers */
    bool bounded;         /* if not, there is a gap or an error in the diagnostics */
    const FlowGap *gaps;
    size_t gap_count;
    size_t loops_reached, loops_bounded; /* each header counted once */
    Binder *binder;                      /* holds the verdict on each annotation */
    const Core *core;

    /* The rest is set only if `bounded`. */
    uint64_t bcet, wcet; /* cycles */
    /* The flow's, and the frame that the hardware pushes for a handler. May be COUNT_UNBOUNDED. */
    uint64_t stack_bytes;
    uint32_t exception_frame_bytes;
    BoundPath worst;
    const BoundEvents *events;
    size_t event_count;

    const FlowAssumption *assumptions; /* the flow's, then those of the hardware models */
    size_t assumption_count;
    /* An instruction of the bounded code whose timing the target's evidence does not cover, or
     * NULL. If there is one, the result may not be called exact. */
    const Insn *unmeasured;

    const FlowResult *flow;
    const CacheModel *caches;
    const PipeModel *pipeline;
    const IlpProblem *wcet_problem;      /* for ilp_write_lp() in ilp/lp_file.h */
    const Certificate *wcet_certificate; /* proves `wcet` of that problem */
} BoundResult;

/* Never NULL. Gaps are data and add no diagnostic. Annotations that no path can satisfy are
 * DIAG_BAD_INPUT, and a bound that does not fit 63 bits is DIAG_NO_BOUND. */
const BoundResult *bound_analyze(Arena *arena, const BoundRequest *request, Diag *diag);
/* The same in two steps. The first leaves `flow` or the gaps, and the second does the rest. */
BoundResult *bound_start(Arena *arena, const BoundRequest *request, Diag *diag);
void bound_finish(Arena *arena, BoundResult *result, Diag *diag);
/* The same request on another target, which has the instructions of the first. The flow analysis is
 * not repeated if the two have the same RAM and aliases, so `first` must outlive the result. */
const BoundResult *bound_retarget(Arena *arena, const BoundResult *first, const Target *target,
                                  Diag *diag);
/* Its first pass alone, which finds the gaps. The request's target may be NULL. */
FlowOutcome bound_analyze_flow(Arena *arena, const BoundRequest *request, Binder *binder,
                               Diag *diag);

/* The addresses through which a store changes memory that lies elsewhere. */
const MemoryAlias *bound_list_aliases(Arena *arena, const BoundRequest *request, size_t *count);
