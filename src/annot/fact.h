/* annot/fact.h - What users state about a program, whatever the format they wrote it in.
 * A fact keeps its places as they were written; flow/bind.h ties them to the binary. */
#pragma once
#include "base/count.h"
#include "base/diag.h"
#include "image/source.h"

#define FFX_EXTENSION_NAMESPACE "urn:cyclebound:annotations:1"
#define FFX_EXTENSION_DECLARATION "xmlns:cb=\"" FFX_EXTENSION_NAMESPACE "\""

typedef enum {
    LOCATOR_NONE,
    LOCATOR_ADDRESS,     /* `offset` is the address */
    LOCATOR_SYMBOL,      /* `name` + `offset` */
    LOCATOR_LINE,        /* `name` is the source file, or a tail of its path */
    LOCATOR_LOOP_NUMBER, /* loop `offset` of the function `name`, as in AIS's "name.L1" */
    LOCATOR_FILES,       /* `name` has patterns of source files */
    LOCATOR_RETRY,       /* every loop that repeats only when its exclusive store fails */
} LocatorKind;

typedef struct {
    LocatorKind kind;
    const char *name;
    int64_t offset;
    uint32_t line, column; /* the column is 0 if none was given */
} Locator;

/* One condition on the calls that lead to a fact's place. Lists run from the innermost out. */
typedef struct ContextStep ContextStep;
struct ContextStep {
    bool is_call; /* `at` is a call instruction rather than a function */
    Locator at;
    const ContextStep *outer;
};

typedef struct Expr Expr; /* annot/expr.h */

/* Counts are of back edges. */
typedef struct {
    uint64_t min, max, total; /* 0, COUNT_UNBOUNDED and COUNT_UNBOUNDED if not stated */
    const Expr *max_expr;
    uint64_t wait_cycles; /* COUNT_UNBOUNDED if not stated */
    bool anywhere_inside; /* an address names the innermost loop around it, and not its header */
} LoopFact;

typedef struct {
    uint64_t depth, total; /* activations at once, and per outermost call; or COUNT_UNBOUNDED */
} RecursionFact;

typedef struct {
    uint64_t min_cycles, max_cycles;
    bool of_function; /* else of one instruction */
} CostFact;

typedef struct {
    const Locator *items;
    size_t count;
} TargetsFact;

/* `size` bytes from `start`, or the whole symbol if that is 0; or from `start` up to `end`. */
typedef struct {
    Locator start, end;
    uint32_t size;
    bool end_included;
} Area;

typedef struct {
    const Area *areas;
    size_t count;
    /* With LOCATOR_FILES: it speaks of each access in this code whose address is not known. */
    const AddressRange *code;
    size_t code_count;
} AccessFact;

/* From `low` to `high`, both included, in steps of `stride`. Numbers are LOCATOR_ADDRESS. */
typedef struct {
    Locator low, high;
    uint32_t stride;
} ValueSet;

/* Holds where the fact is located or, with LOCATOR_NONE, when the entry starts. */
typedef struct {
    const Expr *holder;
    ValueSet values;
    bool of_function; /* located at a function's start */
} ValueFact;

typedef enum {
    STATED_VOLATILE, /* may change between any two reads */
    STATED_VARIABLE, /* may hold anything at the entry, read-only section or not */
    STATED_STABLE,   /* changes only by the entry's own stores */
    STATED_CONSTANT, /* holds what the ELF says */
    STATED_RANGE,    /* every read of an element gives one of `values` */
} StatedKind;

typedef struct {
    StatedKind kind;
    Area area;
    ValueSet values;
    const char *master; /* the bus master whose writes make it volatile, or NULL */
} MemoryFact;

/* factor * how often a function is entered, or a place is run; with LOCATOR_NONE, a constant. */
typedef struct {
    int64_t factor;
    Locator at;
    bool of_function;
    const ContextStep *context;
} CountTerm;

/* The terms add up to at most 0, or to exactly 0, over one call of the entry. */
typedef struct {
    const CountTerm *terms;
    size_t count;
    bool equality;
} FlowFact;

typedef enum {
    FACT_LOOP,
    FACT_RECURSION,
    FACT_COST,
    FACT_NORETURN,
    FACT_RETURN,
    FACT_TARGETS,
    FACT_ALWAYS_TAKEN,
    FACT_NEVER_TAKEN,
    FACT_INFEASIBLE,
    FACT_ACCESS,
    FACT_VALUE,
    FACT_MEMORY,
    FACT_FLOW,
} FactKind;

typedef enum { FORMAT_FFX, FORMAT_F4, FORMAT_AIS, FORMAT_PRAGMA } FactFormat;

typedef struct Fact Fact;
struct Fact {
    uint32_t index; /* in Annotations.facts */
    FactKind kind;
    FactFormat format;
    DiagPlace stated_at;
    const char *description;   /* one line: "loop at timers.c:27 repeats at most 24 times" */
    const char *justification; /* or NULL */
    bool unproven;             /* a draft that nobody has reviewed */
    bool optional;             /* it is no fault if it matches nothing, as with every pragma */

    Locator at;
    const ContextStep *context; /* NULL if it holds in every one */
    union {
        LoopFact loop;
        RecursionFact recursion;
        CostFact cost;
        TargetsFact targets;
        AccessFact access;
        ValueFact value;
        MemoryFact memory;
        FlowFact flow;
    };
};

/* Read-only once loaded. */
typedef struct Annotations Annotations;
struct Annotations {
    const Fact *facts;
    size_t count;
    const char *const *source_dirs; /* ends with NULL; may be NULL */
};

/* A stable word, for JSON: "loop", "recursion", "cost" and so on. */
const char *fact_kind_name(FactKind kind);
/* "0x00010080", "task+0x1c" or "task.c:27". */
const char *locator_text(Arena *arena, Locator locator);
const char *fact_describe(Arena *arena, const Fact *fact);
