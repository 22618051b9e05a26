/* flow/analysis.h - Runs the flow analysis on one entry. */
#pragma once
#include "flow/flow.h"

typedef struct Binder Binder;           /* flow/bind.h */
typedef struct FlowSetting FlowSetting; /* flow/setting.h */
typedef struct References References;   /* flow/references.h */

typedef struct {
    uint32_t first, last; /* both included */
} FlowExtent;

typedef struct {
    const Image *image;
    const Isa *isa;
    Binder *binder;
    uint32_t entry;
    const FlowExtent *ram; /* the target's memory that keeps what is stored, beyond the sections */
    size_t ram_count;
    const MemoryAlias *aliases; /* every way in which a store changes memory at another address */
    size_t alias_count;
    bool is_handler; /* the entry starts as the hardware starts an exception's handler */
    bool sp_given;
    uint32_t sp;
    bool keep_registers;          /* fill in FlowNode.registers, for checking them against runs */
    uint32_t effort;              /* multiplies every budget; 0 counts as 1 */
    const FlowSetting *setting;   /* may be NULL */
    const References *references; /* of the image; if NULL, they are found anew */
    uint64_t spent_work; /* counts as done already, so that small tests reach the ends of budgets */
} FlowRequest;

typedef enum {
    FLOW_GAP_LOOP,
    FLOW_GAP_RECURSION,
    FLOW_GAP_JUMP,
    FLOW_GAP_CALL,
    FLOW_GAP_COST,      /* a system call, a sleep, or a call of code that is not in the ELF */
    FLOW_GAP_NO_RETURN, /* the entry cannot return */
} FlowGapKind;

typedef struct {
    uint32_t function;
    uint32_t call_site; /* in the step before; FLOW_NONE in the first */
} FlowCallStep;

/* A missing fact. Each place is listed once, with the first call path that met it. */
typedef struct {
    FlowGapKind kind;
    uint32_t address; /* of the loop's header, the function or the instruction */
    const CfgFunction *function;
    const CfgLoop *loop;      /* with FLOW_GAP_LOOP */
    const FlowCallStep *path; /* from the entry to `function` */
    size_t path_length;
    const char *reason;
    bool may_be_return; /* with FLOW_GAP_JUMP: it most likely ends a handler */
} FlowGap;

typedef struct {
    const FlowResult *result; /* NULL if there is a gap, or an error in the diagnostics */
    const FlowResult *sketch; /* the graph as far as gaps let it be known, for hints; or NULL */
    const FlowGap *gaps;
    size_t gap_count;
    size_t loops_reached, loops_bounded; /* each header counted once */
} FlowOutcome;

/* Gaps are data and add no diagnostic. An instruction that cannot be decoded or that the target
 * lacks, and an annotation that the analysis disproves, are DIAG_BAD_INPUT. */
FlowOutcome flow_analyze(Arena *arena, const FlowRequest *request, Diag *diag);
