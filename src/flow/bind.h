/* flow/bind.h - Annotations, tied to the binary's loops, instructions and memory.
 * The analysis asks at each place it comes to. A fact that could mean several places binds to
 * none, and says so in the diagnostics. Answers live as long as the binder's arena. */
#pragma once
#include "flow/analysis.h"

typedef struct Annotations Annotations; /* annot/fact.h */

/* The calls from the entry down to the function asked about. If `partial`, steps are missing
 * before the first, and only facts that hold whatever those were may be given. */
typedef struct {
    const FlowCallStep *steps;
    size_t length;
    bool partial;
} BindPath;

/* A value of the running program. Leaves have no operands. */
typedef struct BindExpr BindExpr;
struct BindExpr {
    enum { BIND_CONSTANT, BIND_REGISTER, BIND_FRAME, BIND_LOAD, BIND_OPERATOR } kind;
    uint32_t constant; /* BIND_FRAME is sp at the function's entry, plus this */
    Reg reg;
    uint8_t bytes; /* BIND_LOAD reads this many at the address `a` */
    bool is_signed;
    Op op;
    const BindExpr *a, *b;
};

/* Counts are of back edges. Each limit is the strictest one stated, with its fact or NULL. */
typedef struct {
    uint64_t min, max, total; /* 0, COUNT_UNBOUNDED and COUNT_UNBOUNDED if not stated */
    const Fact *min_fact, *max_fact, *total_fact;
    const BindExpr *max_expr; /* unsigned, read at the header when the loop is entered */
    const Fact *expr_fact;
    uint64_t wait_cycles; /* what it waits for comes at most this long after it is entered */
    const Fact *wait_fact;
    uint64_t working_passes; /* on top of that, where a wait is merged with a counted loop */
    /* The outermost loop that repeats the same source loops, which may be this one, and their most
     * passes per entry into it. NULL if no fact about the source bounds them. */
    const CfgLoop *whole;
    uint64_t whole_passes;
    const Fact *whole_fact;
} BindLoop;

/* The register, or the memory that a BIND_LOAD names, holds a value of `range`. */
typedef struct {
    const BindExpr *place;
    Range range;
    const Fact *fact;
} BindValue;

typedef struct {
    uint64_t depth, total; /* activations at once, and per outermost call; or COUNT_UNBOUNDED */
    const Fact *recursion_fact;
    uint64_t min_cycles, max_cycles; /* the function is not analyzed and takes this long */
    const Fact *cost_fact;
    const Fact *noreturn_fact;
    const BindValue *values; /* when it is called, but not when a loop comes back to its start */
    size_t value_count;
} BindFunction;

/* What is stated of one instruction. */
typedef struct {
    const BindValue *values; /* before it runs */
    size_t value_count;
    const uint32_t *targets; /* all that an indirect jump or call has */
    size_t target_count;
    const Fact *targets_fact;
    Range addresses; /* of its loads and stores */
    const Fact *addresses_fact;
    Range unknown_addresses; /* of those for which the analysis finds no narrow range */
    const Fact *unknown_addresses_fact;
    uint64_t min_cycles, max_cycles; /* of a system call, a sleep or a callee, not analyzed */
    const Fact *cost_fact;
    const Fact *infeasible_fact;
    const Fact *return_fact; /* it returns from its function */
    const Fact *always_taken_fact, *never_taken_fact;
} BindInsn;

typedef struct {
    FlowExtent extent;
    enum {
        BIND_MEMORY_VOLATILE, /* may change between any two reads */
        BIND_MEMORY_VARIABLE, /* may hold anything at the entry, read-only section or not */
        BIND_MEMORY_STABLE,   /* changes only by this call's own stores */
        BIND_MEMORY_CONSTANT, /* holds what the ELF says, and no store changes it */
        BIND_MEMORY_RANGE,    /* every read of an element gives a value of `range` */
    } kind;
    uint8_t element_bytes;
    bool is_signed; /* `range` is of the element sign-extended */
    Range range;
    const Fact *fact;
} BindMemory;

/* `annotations` may be NULL. One binder serves one entry. */
Binder *bind_new(Arena *arena, const Image *image, const Isa *isa, const Annotations *annotations,
                 uint32_t entry, Diag *diag);

BindLoop bind_loop(Binder *binder, const CfgFunction *function, const CfgLoop *loop, BindPath path);
BindFunction bind_function(Binder *binder, uint32_t function, BindPath path);
/* Quick. False if no fact, in any context, speaks of an instruction of the block. */
bool bind_touches(Binder *binder, const CfgBlock *block);
/* NULL if nothing is stated. */
const BindInsn *bind_insn(Binder *binder, uint32_t address, BindPath path);
/* What holds only when the entry starts. */
const BindValue *bind_initial_values(Binder *binder, size_t *count);
const BindMemory *bind_memory(Binder *binder, size_t *count);

/* Appends a FlowRow for each linear constraint. `flow` is complete but for its rows. */
void bind_rows(Binder *binder, const FlowResult *flow, GArray *rows);

/* What the analysis made of a fact. The last one that applies anywhere is the fact's verdict. */
typedef enum { BIND_UNMATCHED, BIND_REDUNDANT, BIND_NEEDED, BIND_DISPROVED } BindVerdict;
/* `why` is needed with BIND_DISPROVED, and is copied. */
void bind_judge(Binder *binder, const Fact *fact, BindVerdict verdict, const char *why);
/* Whether the analysis has come upon the fact, as by reading the memory that it speaks of. */
bool bind_was_judged(const Binder *binder, const Fact *fact);
/* Why an annotation that may have been meant for this loop was not used, or NULL. */
const char *bind_refusal(Binder *binder, const CfgFunction *function, const CfgLoop *loop);
