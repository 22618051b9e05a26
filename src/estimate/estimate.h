/* estimate/estimate.h - What every function of a program is likely to cost.
 * Each function is looked at once, callees first, so that it is quick enough for every build. A
 * fact that is missing becomes a named term of a formula. Nothing here is proven; docs/estimate.md
 * says what it takes for granted. */
#pragma once
#include "annot/fact.h"
#include "cfg/cfg.h"
#include "core/core.h"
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
    const char *name;
    uint32_t address, code_bytes;
    bool returns;              /* if not, there are no amounts */
    Amount low, typical, high; /* cycles */
    Amount code_misses, data_misses, picojoules;
    uint64_t stack_bytes;
    bool stack_open; /* recursion, an unknown callee or a frame of unknown size may add to it */
    const EstimateListing *listing; /* NULL unless asked for */
} FunctionEstimate;

typedef struct {
    const Image *image;
    const Target *target;
    const Isa *isa;
    const Annotations *annotations; /* may be NULL; only loop bounds and stated costs are used */
    const uint32_t *functions;      /* NULL for every function symbol, by address */
    size_t function_count;
    TermValue *values;
    size_t value_count;
    bool listings;
} EstimateRequest;

typedef struct {
    const FunctionEstimate *functions;
    size_t function_count;
} Estimate;

/* NULL, with the reason in `diag`, if the target cannot be timed or there is no function. */
const Estimate *estimate_program(Arena *arena, const EstimateRequest *request, Diag *diag);
