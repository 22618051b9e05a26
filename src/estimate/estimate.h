/* estimate/estimate.h - What every function of a program is likely to cost.
 * Each function is looked at once, callees first, so that it is quick enough for every build. A
 * fact that is missing becomes a named term of a formula. Nothing here is proven; docs/estimate.md
 * says what it takes for granted. */
#pragma once
#include "annot/fact.h"
#include "cfg/cfg.h"
#include "core/core.h"
#include "estimate/nest/misses.h"
#include "estimate/symbols.h"
#include "image/source.h"

typedef struct {
    const char *text; /* "120" or "14 + 9*n"; NULL if there is no figure */
    bool is_number;
    uint64_t value; /* for a formula, with each term at its nominal value */
} Amount;

typedef struct {
    const CfgLoop *cfg;
    SourcePosition position;
    Amount repeats, least_per_pass, most_per_pass;
    uint32_t longest_chain;
} LoopEstimate;

typedef struct {
    const CfgFunction *cfg;
    const CoreCost *const
        *instructions; /* by block, then instruction; NULL for a block not reached */
    const LoopEstimate *loops;
    size_t loop_count;
} EstimateListing;

typedef struct {
    NestAccess access;
    MissCounts misses;
} ReferenceMisses;

/* The data misses of one call from an empty cache, those of its callees included. */
typedef struct {
    bool counted;      /* if not, the rest is empty */
    const char *needs; /* the term for want of which they are not, or NULL */
    bool sampled, forks;
    uint64_t work;
    MissCounts total;
    const NestArray *arrays;
    const MissCounts *array_misses;
    size_t array_count;
    const ReferenceMisses *references; /* one for each instruction and array */
    size_t reference_count;
} MissPrediction;

typedef struct {
    const char *name;
    uint32_t address, code_bytes;
    bool returns;              /* if not, there are no amounts */
    Amount low, typical, high; /* cycles */
    Amount code_misses, data_misses, picojoules;
    uint64_t stack_bytes;
    bool stack_open; /* recursion, an unknown callee or a frame of unknown size may add to it */
    const EstimateListing *listing;   /* NULL unless asked for */
    const MissPrediction *prediction; /* likewise, or if the target has no data cache */
} FunctionEstimate;

typedef struct {
    const char *kind; /* stable, for JSON: "pad-rows" */
    uint32_t address;
    SourcePosition position;
    const char *change, *evidence;
    bool analyzed;  /* again with the change; else the saving is what the code in question takes */
    bool of_nest;   /* it comes from the predicted data misses */
    uint32_t bytes; /* of padding or of a move; else 0 */
} Advice;

typedef struct {
    const Advice *advice;
    const char *function;
    Amount cycles; /* saved on the worst path of one call of that */
} RankedAdvice;

typedef struct {
    const Image *image;
    const Target *target;
    const Isa *isa;
    const Annotations *annotations; /* may be NULL; only loop bounds and stated costs are used */
    const uint32_t *functions;      /* NULL for every function symbol, by address */
    size_t function_count;
    TermValue *values;
    size_t value_count;
    bool listings, misses, advice;
} EstimateRequest;

typedef struct {
    const FunctionEstimate *functions;
    size_t function_count;
    const RankedAdvice *advice; /* the largest saving first */
    size_t advice_count;
} Estimate;

/* NULL, with the reason in `diag`, if the target cannot be timed or there is no function. */
const Estimate *estimate_program(Arena *arena, const EstimateRequest *request, Diag *diag);
